#include "common/segment/lease_report.h"

#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

static void fill(int file, bool *failed, const void *context)
{
	const struct lease_report *report = context;

	segment_write_block(file, failed, &report->header, sizeof(report->header));
	segment_write_block(file, failed, report->rows,
			    report->header.rows * sizeof(*report->rows));
	segment_write_block(file, failed, report->names, report->header.names_size);
}

static uint32_t add_name(FILE *names, uint64_t *size, const char *name)
{
	uint32_t offset = (uint32_t)*size;

	*size += fwrite(name, 1, strlen(name) + 1, names);
	return offset;
}

bool lease_report_publish(const char *segment, struct lease_report_header header,
			  const struct allocations *all, const struct lease_use *uses,
			  struct fault *fault)
{
	struct lease_report report = { header, NEW(struct reported_lease, allocations_size(all)),
				       NULL };
	struct text_stream stream;
	FILE *names = text_stream_open(&stream);

	for (size_t i = 0; i < allocations_size(all); i++) {
		const struct association *holder =
			tree_at(all->tree, (uint32_t)(i % tree_size(all->tree)));
		struct reported_lease *row = &report.rows[report.header.rows];

		if (!uses[i].is_needed && !uses[i].committed && !uses[i].recalls)
			continue;
		row->use = uses[i];
		row->account = add_name(names, &report.header.names_size, holder->account);
		row->user = add_name(names, &report.header.names_size, holder->user);
		row->unit = add_name(names, &report.header.names_size,
				     all->policy.units.at[i / tree_size(all->tree)].name);
		report.header.rows++;
	}
	report.names = text_stream_close(&stream);
	char *path = text_format("%s.leases", segment);
	int file = segment_replace(path, fill, &report, fault);

	free(path);
	lease_report_free(&report);
	return file >= 0 && !close(file);
}

bool lease_report_read(const char *segment, uid_t owner, double known_s,
		       struct lease_report *report)
{
	char *path = text_format("%s.leases", segment);
	int file = segment_open(path, owner);
	bool is_whole =
		file >= 0 && segment_read_block(file, &report->header, sizeof(report->header));

	free(path);
	if (is_whole && report->header.uptime_s != known_s) {
		report->rows = NEW(struct reported_lease, report->header.rows);
		report->names = NEW(char, report->header.names_size);
		is_whole = segment_read_block(file, report->rows,
					      report->header.rows * sizeof(*report->rows)) &&
			   segment_read_block(file, report->names, report->header.names_size);
	}
	if (file >= 0)
		close(file);
	if (!is_whole)
		lease_report_free(report);
	return is_whole;
}

void lease_report_free(struct lease_report *report)
{
	free(report->rows);
	free(report->names);
	*report = (struct lease_report){ 0 };
}
