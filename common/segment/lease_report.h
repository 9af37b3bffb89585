/* What the controller's jobs make of its leases, which it leaves in the segment for sledgerd. */
#ifndef SLEDGER_SEGMENT_LEASE_REPORT_H
#define SLEDGER_SEGMENT_LEASE_REPORT_H

#include "common/leases/leases.h"
#include "common/segment/segment.h"

struct lease_report {
	struct lease_report_header {
		int64_t ledger_id;
		int64_t revision; /* no job that the report lacks was admitted on the leases of an
				     earlier one */
		double uptime_s;
		uint64_t rows, names_size;
	} header;
	struct reported_lease {
		struct lease_use use;
		uint32_t account, user, unit; /* offsets in `names` */
	} * rows;
	char *names;
};

/* `uses` runs parallel to the balances. */
bool lease_report_publish(const char *segment, struct lease_report_header header,
			  const struct allocations *all, const struct lease_use *uses,
			  struct fault *fault);

/* False if it is absent or damaged. The rows are read only if the header's uptime is not `known_s`.
 */
bool lease_report_read(const char *segment, uid_t owner, double known_s,
		       struct lease_report *report);
void lease_report_free(struct lease_report *report);

#endif
