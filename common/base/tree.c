#include "common/base/tree.h"

#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

/* Slurm's database holds each name in at most 255 bytes. */
struct key {
	char text[3 * 256];
};

static const char *make_key(struct key *key, const char *account, const char *user,
			    const char *partition)
{
	const char *parts[] = { account, user, partition };
	char *end = key->text;

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		end = mempcpy(end, parts[i], strnlen(parts[i], 255));
		*end++ = '\n';
	}
	end[-1] = '\0';
	return key->text;
}

struct tree *tree_create(void)
{
	struct tree *tree = NEW(struct tree, 1);

	tree_add(tree, (struct association){ .account = "root", .shares = 1 });
	return tree;
}

void tree_destroy(struct tree *tree)
{
	if (!tree)
		return;
	VEC_EACH (association, tree->associations)
		free((char *)association->account);
	VEC_EACH (person, tree->people) {
		free((char *)person->default_account);
		free((char *)person->coordinates);
	}
	free(tree->associations.items);
	free(tree->people.items);
	free(tree->qos.items);
	free(tree->user_rules.items);
	names_free(&tree->qos_names);
	names_free(&tree->rule_texts);
	names_free(&tree->keys);
	names_free(&tree->person_names);
	id_index_free(&tree->ids);
	free(tree);
}

/* Gives the association its own names, in one block that `account` points at. */
static void copy_names(struct association *association)
{
	const char **names[] = { &association->account, &association->user, &association->partition,
				 &association->parent_account };
	size_t size = 0;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (!*names[i])
			*names[i] = "";
		size += strlen(*names[i]) + 1;
	}
	char *block = NEW(char, size);

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		char *end = stpcpy(block, *names[i]);

		*names[i] = block;
		block = end + 1;
	}
}

void tree_add(struct tree *tree, struct association association)
{
	struct key key;

	copy_names(&association);
	make_key(&key, association.account, association.user, association.partition);
	if (names_add(&tree->keys, key.text) == tree->associations.count)
		VEC_PUSH(tree->associations, association);
	else
		free((char *)association.account);
}

void tree_add_qos(struct tree *tree, const char *name, struct qos_rules rules)
{
	if (names_add(&tree->qos_names, name) == tree->qos.count)
		VEC_PUSH(tree->qos, rules);
}

static const char *kept(struct tree *tree, const char *text)
{
	uint32_t index = names_add(&tree->rule_texts, text ? text : "");

	return tree->rule_texts.list.items[index];
}

void tree_add_user_rules(struct tree *tree, struct user_rules rules)
{
	rules.qos = kept(tree, rules.qos);
	rules.allowed_qos = kept(tree, rules.allowed_qos);
	VEC_PUSH(tree->user_rules, rules);
}

void tree_add_person(struct tree *tree, const char *name, struct person person)
{
	if (names_add(&tree->person_names, name) != tree->people.count)
		return;
	person.default_account = text_copy(person.default_account);
	person.coordinates = text_copy(person.coordinates);
	VEC_PUSH(tree->people, person);
}

static void link_parents(struct tree *tree)
{
	tree_at(tree, ROOT)->parent = NOWHERE;
	for (uint32_t i = 1; i < tree_size(tree); i++) {
		struct association child = *tree_at(tree, i);
		const char *name = *child.user ? child.account : child.parent_account;
		uint32_t parent = *name ? tree_find(tree, name, "", "") : ROOT;

		if (parent == NOWHERE) {
			parent = tree_size(tree);
			tree_add(tree, (struct association){ .account = name,
							     .shares = 1,
							     .retired = child.retired });
		}
		tree_at(tree, i)->parent = parent;
	}
	/* A retired account's last known parent may since have moved under it. */
	for (uint32_t i = 1; i < tree_size(tree); i++) {
		uint32_t at = tree_at(tree, i)->parent;

		for (uint32_t steps = 0; at != ROOT && at != i && steps < tree_size(tree); steps++)
			at = tree_at(tree, at)->parent;
		if (at == i)
			tree_at(tree, i)->parent = ROOT;
	}
}

static int by_parent_then_name(const void *left, const void *right)
{
	const struct association *a = left;
	const struct association *b = right;
	int order = COMPARE(a->parent, b->parent);

	if (!order)
		order = COMPARE(!*a->user, !*b->user);
	if (!order)
		order = strcmp(a->account, b->account);
	if (!order)
		order = strcmp(a->user, b->user);
	return order ? order : strcmp(a->partition, b->partition);
}

/* `sorted` is by parent, with each one's old position in `end`; `first` finds its children. */
static void place(struct tree *tree, const struct association *sorted, const uint32_t *first,
		  struct association next, uint32_t parent)
{
	uint32_t old = next.end;
	uint32_t position = tree_size(tree);
	struct key key;

	next.parent = parent;
	next.wallet = next.member = position;
	if (*next.user && !strcmp(tree_at(tree, position - 1)->user, next.user) &&
	    tree_at(tree, position - 1)->parent == parent)
		next.member = tree_at(tree, position - 1)->member;
	next.above = parent == NOWHERE ? NOWHERE : tree_at(tree, parent)->wallet;
	if (parent != NOWHERE && (next.retired || next.shares == SHARES_OF_PARENT)) {
		next.wallet = next.above;
		next.above = tree_at(tree, parent)->above;
	}
	VEC_PUSH(tree->associations, next);
	names_add(&tree->keys, make_key(&key, next.account, next.user, next.partition));
	if (next.id)
		id_index_set(&tree->ids, next.id, position);
	for (uint32_t i = first[old]; sorted[i].parent == old; i++)
		place(tree, sorted, first, sorted[i], position);
	tree_at(tree, position)->end = tree_size(tree);
}

void tree_finish(struct tree *tree)
{
	link_parents(tree);
	uint32_t size = tree_size(tree);

	for (uint32_t i = 0; i < size; i++)
		tree_at(tree, i)->end = i;
	struct association *sorted = memory_copy(tree->associations.items, size, sizeof(*sorted));
	uint32_t *first = NEW(uint32_t, size);

	/* The root, with no parent, sorts last and so ends every run of children. */
	qsort(sorted, size, sizeof(*sorted), by_parent_then_name);
	for (uint32_t i = size - 1; i-- > 0;)
		first[sorted[i].parent] = i;
	tree->associations.count = 0;
	names_free(&tree->keys);
	id_index_clear(&tree->ids);
	place(tree, sorted, first, sorted[size - 1], NOWHERE);
	free(first);
	free(sorted);
}

uint32_t tree_find(const struct tree *tree, const char *account, const char *user,
		   const char *partition)
{
	struct key key;

	return names_find(&tree->keys, make_key(&key, account, user, partition));
}

uint32_t tree_payer(const struct tree *tree, const char *account, const char *user,
		    const char *partition)
{
	uint32_t payer = tree_find(tree, account, user, partition);

	if (payer == NOWHERE && *partition)
		payer = tree_find(tree, account, user, "");
	return payer == NOWHERE ? tree_find(tree, account, "", "") : payer;
}

uint32_t tree_member(const struct tree *tree, uint32_t account, const char *user)
{
	uint32_t low = account + 1;

	for (uint32_t high = tree_at(tree, account)->end; low < high;) {
		uint32_t middle = (low + high) / 2;
		const struct association *each = tree_at(tree, middle);
		int order = each->parent == account && *each->user ? strcmp(each->user, user) : 1;

		if (!order)
			return each->member;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return account;
}

uint32_t tree_top(const struct tree *tree, uint32_t association)
{
	uint32_t top = tree_at(tree, association)->wallet;

	while (top != ROOT && tree_at(tree, top)->above != ROOT)
		top = tree_at(tree, top)->above;
	return top;
}

uint32_t tree_find_account(const struct tree *tree, const char *name)
{
	char lower[256];

	return name && text_copy_part(lower, sizeof(lower), name, strlen(name))
		       ? tree_find(tree, text_lower(lower), "", "")
		       : NOWHERE;
}
