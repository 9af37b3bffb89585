#include "tools/output/plot.h"

#include <math.h>

#include "common/base/memory.h"
#include "tools/output/output_file.h"

enum {
	WIDTH = 600,
	HEIGHT = 250,
	LEFT = 56,
	RIGHT = 590,
	TOP = 10,
	BOTTOM = 222,
	TICKS = 4,
	COLOURS = 8
};

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
const char plot_style[] =
	"figure{margin:0}figcaption{font-weight:600}figcaption span{font-weight:400;color:#555}"
	"svg{width:100%;display:block}svg text{font-size:12px;fill:#444}svg line{stroke:#e3e3e3}"
	"svg line.zero{stroke:#888}polyline{fill:none;stroke:currentColor;stroke-linejoin:round}"
	"rect{fill:currentColor}.label{font-size:12px;color:#444;text-align:center;overflow:hidden;"
	"text-overflow:ellipsis;white-space:nowrap}.key{margin:.2em 0;font-size:13px}"
	".key "
	"i{display:inline-block;width:.8em;height:.8em;margin-right:.3em;background:currentColor}"
	".key span{margin-right:1em;overflow-wrap:anywhere}"
	".c0{color:#0072b2}.c1{color:#e69f00}.c2{color:#009e73}.c3{color:#cc79a7}"
	".c4{color:#56b4e9}.c5{color:#d55e00}.c6{color:#000}.c7{color:#999}";

struct axis {
	double low, high, step;
};

/* Takes in zero and every value, with ticks at round numbers. */
static struct axis axis_for(const struct plot *plot)
{
	double low = 0;
	double high = 0;

	for (size_t i = 0; i < plot->series * plot->points; i++) {
		low = fmin(low, plot->values[i]);
		high = fmax(high, plot->values[i]);
	}
	if (high - low < 1e-9)
		high = 1;

	double rough = (high - low) / (TICKS + 3);
	double step = pow(10, floor(log10(rough)));

	step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : 2;
	return (struct axis){ low * 1.03, high * 1.03, step };
}

static double height_of(struct axis axis, double value)
{
	return BOTTOM - (BOTTOM - TOP) * (value - axis.low) / (axis.high - axis.low);
}

static void write_number(FILE *file, double number)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	size_t power = 0;

	for (; fabs(number) >= 1000 && power + 1 < COUNT_OF(prefixes); power++)
		number /= 1000;
	fprintf(file, "%.4g%s", number, prefixes[power]);
}

static struct axis begin(FILE *file, const struct plot *plot)
{
	struct axis axis = axis_for(plot);

	fputs("<figure><figcaption>", file);
	output_html_text(file, plot->title);
	fputs(" <span>(", file);
	output_html_text(file, plot->unit);
	fputs(")</span></figcaption><p class=\"key\">", file);
	for (size_t i = 0; i < plot->series; i++) {
		fprintf(file, "<span><i class=\"c%zu\"></i>", i % COLOURS);
		output_html_text(file, plot->names[i]);
		fputs("</span> ", file);
	}
	fprintf(file, "</p>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"", WIDTH, HEIGHT);
	output_html_text(file, plot->title);
	fputs("\">\n", file);
	for (long tick = lround(ceil(axis.low / axis.step)); (double)tick * axis.step <= axis.high;
	     tick++) {
		double y = height_of(axis, (double)tick * axis.step);

		fprintf(file, "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"%s/>", LEFT, RIGHT,
			y, y, tick ? "" : " class=\"zero\"");
		fprintf(file, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">", LEFT - 6, y + 4);
		write_number(file, (double)tick * axis.step);
		fputs("</text>\n", file);
	}
	return axis;
}

static double position_of(const struct plot *plot, size_t point)
{
	return LEFT + (double)(RIGHT - LEFT) * (double)point / (double)(plot->points - 1);
}

void plot_lines(FILE *file, const struct plot *plot)
{
	struct axis axis = begin(file, plot);

	for (size_t tick = 0; tick <= TICKS; tick++) {
		size_t point = (plot->points - 1) * tick / TICKS;

		fprintf(file, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">",
			position_of(plot, point), BOTTOM + 18, tick == TICKS ? "end" : "middle");
		output_html_text(file, plot->labels[point]);
		fputs("</text>\n", file);
	}
	/* Backwards and ever thinner, so that lines which coincide all show. */
	for (size_t series = plot->series; series-- > 0;) {
		fprintf(file, "<polyline class=\"c%zu\" stroke-width=\"%.1f\" points=\"",
			series % COLOURS, plot->coincide ? 1.2 + 1.4 * (double)series : 1.4);
		for (size_t point = 0;
		     point < plot->points && !isnan(plot->values[series * plot->points + point]);
		     point++)
			fprintf(file, "%.1f,%.1f ", position_of(plot, point),
				height_of(axis, plot->values[series * plot->points + point]));
		fputs("\"/>\n", file);
	}
	fputs("</svg></figure>\n", file);
}

void plot_bars(FILE *file, const struct plot *plot)
{
	struct axis axis = begin(file, plot);
	double group = (double)(RIGHT - LEFT) / (double)plot->points;
	double bar = group * 0.8 / (double)plot->series;

	for (size_t point = 0; point < plot->points; point++) {
		double left = LEFT + group * (double)point;

		/* As HTML, a long name is cut to its group's width. */
		fprintf(file,
			"<foreignObject x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"20\"><div "
			"class=\"label\">",
			left, BOTTOM + 4, group);
		output_html_text(file, plot->labels[point]);
		fputs("</div></foreignObject>\n", file);
		for (size_t series = 0; series < plot->series; series++) {
			double value = plot->values[series * plot->points + point];

			fprintf(file,
				"<rect class=\"c%zu\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" "
				"height=\"%.1f\"><title>",
				series % COLOURS, left + group * 0.1 + bar * (double)series,
				height_of(axis, fmax(value, 0)), bar * 0.92,
				fabs(height_of(axis, value) - height_of(axis, 0)));
			output_html_text(file, plot->labels[point]);
			fputs(", ", file);
			output_html_text(file, plot->names[series]);
			fputs(": ", file);
			write_number(file, value);
			fputs("</title></rect>\n", file);
		}
	}
	fputs("</svg></figure>\n", file);
}
