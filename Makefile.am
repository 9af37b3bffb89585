# Each folder lists its own files in a local.am.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -DSLURM_CONFDIR='"$(slurmconfdir)"' -DBINDIR='"$(bindir)"' \
	-DSLURM_RELEASE=$(SLURM_RELEASE) $(LEDGER_CFLAGS) $(TOOLS_CFLAGS) $(HTTPD_CFLAGS) $(MARIADB_CFLAGS)
AM_CFLAGS = -std=gnu11 -fPIC -fno-semantic-interposition -pthread $(WARNINGS)
ARFLAGS = cr

noinst_LIBRARIES =
check_PROGRAMS =
EXTRA_PROGRAMS =
EXTRA_DIST =
CLEANFILES = $(EXTRA_PROGRAMS)
TESTS = $(check_PROGRAMS)

include common/local.am
include plugins/local.am
include tools/local.am
include test/local.am
include etc/local.am
include doc/local.am
include packaging/local.am
