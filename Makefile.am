# Files are listed in the nearest local.am.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -DSLURM_CONFDIR='"$(slurmconfdir)"' -DBINDIR='"$(bindir)"' \
	-DSLURM_RELEASE=$(SLURM_RELEASE) \
	$(LEDGER_CFLAGS) $(TOOLS_CFLAGS) $(HTTPD_CFLAGS) $(MARIADB_CFLAGS)
AM_CFLAGS = -std=gnu11 -fPIC -fno-semantic-interposition -pthread $(WARNINGS)
ARFLAGS = cr

noinst_LIBRARIES = libcommon.a libtools.a libserver.a
libcommon_a_SOURCES =
libtools_a_SOURCES =
libserver_a_SOURCES =
UNIT_TESTS =
check_PROGRAMS =
EXTRA_PROGRAMS =
EXTRA_DIST =
CLEANFILES = $(EXTRA_PROGRAMS)
TESTS = $(check_PROGRAMS)

include common/base/local.am
include common/settings/local.am
include common/pricing/local.am
include common/fairshare/local.am
include common/allocation/local.am
include common/leases/local.am
include common/ledger/local.am
include common/segment/local.am
include tools/input/local.am
include tools/output/local.am
include tools/slurm/local.am
include tools/watch/local.am
include tools/finance/local.am
include tools/clusters/local.am
include tools/simulate/local.am
include tools/commands/local.am
include tools/sledgerd/local.am
include tools/sledgerd/web/local.am
include tools/local.am
include plugins/local.am
include test/local.am
include test/standin/local.am
include doc/local.am
include build-aux/local.am
