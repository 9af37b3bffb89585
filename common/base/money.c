#include "common/base/money.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

micro_su money_scale(micro_su amount, int64_t numerator, int64_t denominator)
{
	__int128 product = (__int128)amount * numerator;

	product += product < 0 ? -(denominator / 2) : denominator / 2;
	__int128 result;

	/* Most products fit in 64 bits, where division is several times faster. */
	if (product == (int64_t)product)
		result = (int64_t)product / denominator;
	else
		result = product / denominator;

	if (result >= MONEY_LIMIT)
		return MONEY_LIMIT;
	return result <= -MONEY_LIMIT ? -MONEY_LIMIT : (micro_su)result;
}

micro_su money_round(double amount)
{
	if (fabs(amount) < (double)MONEY_LIMIT)
		return (micro_su)(amount + copysign(0.5, amount));
	return amount < 0 ? -MONEY_LIMIT : MONEY_LIMIT;
}

bool money_parse(const char *text, micro_su *amount)
{
	bool negative = *text == '-';
	bool any = false;
	micro_su total = 0;

	text += negative || *text == '+';
	for (; isdigit((unsigned char)*text); text++, any = true) {
		if (total >= MONEY_LIMIT / 10)
			return false;
		total = total * 10 + (*text - '0') * MICRO;
	}
	if (*text == '.') {
		text++;
		for (int64_t place = MICRO / 10; isdigit((unsigned char)*text);
		     text++, place /= 10) {
			if (!place && *text != '0')
				return false;
			total += (*text - '0') * place;
			any = true;
		}
	}
	*amount = negative ? -total : total;
	return any && !*text;
}

bool money_parse_grouped(const char *text, micro_su *amount)
{
	char plain[48] = "";
	size_t length = 0;
	size_t sign = *text == '-' || *text == '+';
	size_t whole = strcspn(text, ".");

	if (!strchr(text, ','))
		return money_parse(text, amount);
	if (strlen(text) >= sizeof(plain) || text[sign] < '1' || text[sign] > '9')
		return false;
	for (size_t i = 0; text[i]; i++) {
		bool comma_is_due = i >= sign && i < whole && (whole - i) % 4 == 0;

		if (comma_is_due != (text[i] == ','))
			return false;
		if (!comma_is_due)
			plain[length++] = text[i];
	}
	plain[length] = '\0';
	return money_parse(plain, amount);
}

struct short_text money_text(micro_su amount)
{
	struct short_text out;
	int end = snprintf(out.text, sizeof(out.text), "%s%" PRId64 ".%06" PRId64,
			   amount < 0 ? "-" : "", imaxabs(amount / MICRO), imaxabs(amount % MICRO));

	while (out.text[end - 1] == '0')
		end--;
	if (out.text[end - 1] == '.')
		end--;
	out.text[end] = '\0';
	return out;
}

struct short_text money_brief(micro_su amount)
{
	int64_t step = imaxabs(amount) < 10 * MICRO ? 100 : 10000;

	return money_text(money_scale(amount, 1, step) * step);
}

struct short_text money_ceiling(micro_su amount)
{
	int64_t step = amount < 10 * MICRO ? 100 : 10000;

	return money_text((amount + step - 1) / step * step);
}

struct short_text money_grouped(micro_su amount, int places)
{
	struct short_text out;
	char *end = out.text;
	int64_t step = MICRO;
	char digits[24];

	for (int i = 0; i < places; i++)
		step /= 10;
	int64_t steps = money_scale(amount, 1, step);
	int whole = snprintf(digits, sizeof(digits), "%0*ld", places % 7 + 1, labs((long)steps)) -
		    places;

	if (steps < 0)
		*end++ = '-';
	for (int i = 0; digits[i]; i++) {
		if (i == whole)
			*end++ = '.';
		else if (i && i < whole && (whole - i) % 3 == 0)
			*end++ = ',';
		*end++ = digits[i];
	}
	*end = '\0';
	return out;
}
