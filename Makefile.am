AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src $(JANSSON_CFLAGS) $(YAML_CFLAGS) $(UCX_CFLAGS) \
	$(MPI_CFLAGS) $(HWLOC_CFLAGS) $(NUMA_CFLAGS) $(URING_CFLAGS) $(OPENCL_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(OPENMP_CFLAGS) -Wall -Wextra -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers
ARFLAGS = cr

bin_PROGRAMS = perftest perftest-worker
noinst_LIBRARIES = libcore.a libmeasure.a

# All that needs neither MPI nor UCX.
libcore_a_SOURCES = \
	src/perf/base/alloc.c src/perf/base/alloc.h \
	src/perf/base/channel.c src/perf/base/channel.h \
	src/perf/base/clock.h \
	src/perf/base/err.c src/perf/base/err.h \
	src/perf/base/histogram.c src/perf/base/histogram.h \
	src/perf/base/json.c src/perf/base/json.h src/perf/base/json_write.c \
	src/perf/base/pattern.c src/perf/base/pattern.h \
	src/perf/base/random.h \
	src/perf/base/sysfs.c src/perf/base/sysfs.h \
	src/perf/base/text.c src/perf/base/text.h \
	src/perf/base/units.c src/perf/base/units.h \
	src/perf/base/words.c src/perf/base/words.h \
	src/perf/cli/batch.c src/perf/cli/batch.h \
	src/perf/cli/calibrate.c \
	src/perf/cli/check.c \
	src/perf/cli/commands.def src/perf/cli/commands.h \
	src/perf/cli/compare.c \
	src/perf/cli/job.c src/perf/cli/job.h \
	src/perf/cli/options.c src/perf/cli/options.def src/perf/cli/options.h \
	src/perf/cli/repeat.c src/perf/cli/repeat.h \
	src/perf/cli/resume.c src/perf/cli/resume.h \
	src/perf/cli/runs.c src/perf/cli/runs.h \
	src/perf/cli/ucx_flags.c src/perf/cli/ucx_flags.h \
	src/perf/judge/blame.c src/perf/judge/blame.h \
	src/perf/judge/census.c src/perf/judge/census.h \
	src/perf/judge/differences.c src/perf/judge/differences.h \
	src/perf/judge/history.c src/perf/judge/history.h \
	src/perf/judge/limits.c src/perf/judge/limits.h \
	src/perf/judge/slowdown.c src/perf/judge/slowdown.h \
	src/perf/judge/stats.c src/perf/judge/stats.h \
	src/perf/judge/suspects.c src/perf/judge/suspects.h \
	src/perf/judge/topology.c src/perf/judge/topology.h \
	src/perf/judge/verdict.c src/perf/judge/verdict.h \
	src/perf/judge/vet.c src/perf/judge/vet.h \
	src/perf/plan/cluster.c src/perf/plan/cluster.h \
	src/perf/plan/pairs.c src/perf/plan/pairs.h \
	src/perf/plan/paths.c src/perf/plan/paths.h \
	src/perf/plan/place.c src/perf/plan/place.h \
	src/perf/plan/plan.c src/perf/plan/plan.h \
	src/perf/plan/record.c src/perf/plan/record.h \
	src/perf/report/cells.c src/perf/report/cells.h \
	src/perf/report/closing.c \
	src/perf/report/csv.c \
	src/perf/report/digest.c src/perf/report/digest.h \
	src/perf/report/formats.h \
	src/perf/report/html.c \
	src/perf/report/journal.c src/perf/report/journal.h \
	src/perf/report/junit.c \
	src/perf/report/markdown.c \
	src/perf/report/output.c src/perf/report/output.h \
	src/perf/report/preview.c src/perf/report/preview.h \
	src/perf/report/reports.c src/perf/report/reports.h \
	src/perf/report/stored.c src/perf/report/stored.h \
	src/perf/report/summary.c src/perf/report/summary.h \
	src/perf/report/table.c src/perf/report/table.h \
	src/perf/report/terminal.c src/perf/report/terminal.h \
	src/perf/report/ucx_csv.c src/perf/report/ucx_csv.h \
	src/perf/run/child.c src/perf/run/child.h \
	src/perf/run/figure.c \
	src/perf/run/supervisor.c src/perf/run/supervisor.h \
	src/perf/run/trial.c src/perf/run/trial.h \
	src/perf/spec/document.c src/perf/spec/document.h \
	src/perf/spec/envelope.c src/perf/spec/envelope.h \
	src/perf/spec/fields.c src/perf/spec/fields.def src/perf/spec/fields.h \
	src/perf/spec/kernels.def \
	src/perf/spec/local.c src/perf/spec/local.h \
	src/perf/spec/shipped.h \
	src/perf/spec/spec.c src/perf/spec/spec.h \
	src/perf/spec/test.c src/perf/spec/test.h \
	src/perf/spec/transports.def
nodist_libcore_a_SOURCES = shipped_files.c
CORE = libcore.a $(YAML_LIBS) $(JANSSON_LIBS) -lm

perftest_SOURCES = \
	src/perf/main.c \
	src/perf/run/fleet.c src/perf/run/fleet.h \
	src/perf/run/retest.c src/perf/run/retest.h \
	src/perf/run/schedule.c src/perf/run/schedule.h \
	src/perf/run/survey.c src/perf/run/survey.h \
	src/perf/run/wave.c src/perf/run/wave.h \
	src/perf/run/world.c src/perf/run/world.h \
	src/perf/cli/inspect.c \
	src/perf/cli/run.c \
	src/perf/cli/side.c src/perf/cli/side.h
perftest_LDADD = $(CORE) $(MPI_LIBS) -ldl
perftest_DEPENDENCIES = libcore.a

libmeasure_a_SOURCES = \
	src/io/blocks.c src/io/blocks.h \
	src/io/blocks_open.c \
	src/io/cache.c src/io/cache.h \
	src/io/file.c src/io/file.h \
	src/io/fileset.c src/io/fileset.h \
	src/io/handoff.c \
	src/io/label.c src/io/label.h \
	src/io/many.c \
	src/io/mapped.c \
	src/io/positioned.c \
	src/io/request.h \
	src/io/requests.c \
	src/io/scratch.c src/io/scratch.h \
	src/io/transfer.c src/io/transfer.h \
	src/io/uring.c \
	src/mem/buffer.c src/mem/buffer.h \
	src/mem/cuda.c src/mem/cuda.h \
	src/mem/cuda_module.h \
	src/mem/gpu.c src/mem/gpu.h \
	src/mem/memory.c \
	src/mem/opencl.c \
	src/mem/sum.c src/mem/sum.h \
	src/mem/sum_neon.c \
	src/mem/sum_x86.c \
	src/mem/summand.c src/mem/summand.h \
	src/perf/worker/host.c src/perf/worker/host.h \
	src/perf/worker/legs.c \
	src/perf/worker/session.c src/perf/worker/session.h \
	src/transports/backend.h \
	src/transports/device.c src/transports/device.h \
	src/transports/loop.h \
	src/transports/null.c \
	src/transports/payload.c src/transports/payload.h \
	src/transports/solo.h \
	src/transports/tcp.c \
	src/transports/tcp_socket.c src/transports/tcp_socket.h \
	src/transports/ucp.c \
	src/transports/ucp_link.h \
	src/transports/ucp_path.c \
	src/transports/ucp_setup.c \
	src/transports/uct.c \
	src/transports/uct_caps.c \
	src/transports/uct_link.h \
	src/transports/uct_setup.c \
	src/transports/ucx.c src/transports/ucx.h
MEASURE = libmeasure.a $(CORE) $(UCX_LIBS) $(HWLOC_LIBS) $(NUMA_LIBS) $(URING_LIBS) $(OPENCL_LIBS) -ldl

perftest_worker_SOURCES = src/perf/worker/main.c src/perf/worker/segments.c
perftest_worker_LDADD = $(MEASURE)
perftest_worker_DEPENDENCIES = libmeasure.a libcore.a
# Where it finds the CUDA module, before and after installation.
perftest_worker_LDFLAGS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN:$(pkglibdir)'

if CUDA
moduledir = $(pkglibdir)
module_DATA = perftest-cuda.so
perftest-cuda.so: src/mem/cuda_module.cu src/mem/cuda_module.h src/io/request.h
	$(AM_V_GEN)$(NVCC) $(NVCCFLAGS) $(CUDA_FLAGS) -o $@ $(srcdir)/src/mem/cuda_module.cu
endif
dist_noinst_DATA = contrib/bench/bare_cuda.cu

SUITES = \
	specs/default.yaml \
	specs/file-load.yaml \
	specs/file-shared.yaml \
	specs/file.yaml \
	specs/gpu.yaml \
	specs/memory.yaml \
	specs/null.yaml \
	specs/qualify.yaml \
	specs/tcp.yaml \
	specs/ucp.yaml \
	specs/uct.yaml
ENVELOPES = \
	specs/envelopes/aarch64.yaml \
	specs/envelopes/emulated.yaml \
	specs/envelopes/ethernet.yaml \
	specs/envelopes/host-memory.yaml \
	specs/envelopes/ib-edr.yaml \
	specs/envelopes/ib-hdr.yaml \
	specs/envelopes/ib-ndr.yaml \
	specs/envelopes/link.yaml \
	specs/envelopes/loopback.yaml \
	specs/envelopes/ppc64le.yaml \
	specs/envelopes/rdma.yaml \
	specs/envelopes/roce-100.yaml \
	specs/envelopes/roce-200.yaml \
	specs/envelopes/roce-400.yaml \
	specs/envelopes/shared-memory.yaml \
	specs/envelopes/storage.yaml \
	specs/envelopes/ucx-upstream.yaml \
	specs/envelopes/x86_64.yaml
ASSETS = src/perf/report/charts.js src/perf/report/page.css src/perf/report/page.js
shipped_files.c: src/perf/spec/embed.sh $(SUITES) $(ENVELOPES) $(ASSETS) Makefile
	$(AM_V_GEN)(cd $(srcdir) && src/perf/spec/embed.sh shipped_suites $(SUITES) && \
		src/perf/spec/embed.sh shipped_envelopes $(ENVELOPES) && \
		src/perf/spec/embed.sh shipped_assets $(ASSETS)) >$@.$$$$ && mv $@.$$$$ $@

# The suites and envelopes are compiled in. The installed copies are there to start from.
nobase_dist_pkgdata_DATA = $(SUITES) $(ENVELOPES)
dist_pkgdata_DATA = src/perf/report/result.schema.json
nobase_dist_doc_DATA = README.md CHANGELOG.md \
	docs/architecture.md docs/benchmarks.md docs/cluster.md docs/files.md docs/gating.md \
	docs/getting-started.md docs/memory.md docs/method.md docs/report.png docs/results.md \
	docs/specs.md docs/ucx_perftest.md \
	contrib/examples/bisect contrib/examples/gate.yaml contrib/examples/github-actions.yml \
	contrib/examples/gitlab-ci.yml contrib/examples/qualify.pbs contrib/examples/qualify.sbatch

DESCRIBED = perftest.1 perftest-spec.5 perftest.bash spec.schema.json
if NATIVE
noinst_PROGRAMS = src/tools/describe
src_tools_describe_LDADD = $(CORE)
src_tools_describe_DEPENDENCIES = libcore.a
man_MANS = perftest.1 perftest-spec.5
pkgdata_DATA = spec.schema.json
completiondir = $(datadir)/bash-completion/completions
completion_DATA = perftest.bash
$(DESCRIBED): src/tools/describe$(EXEEXT)
	$(AM_V_GEN)src/tools/describe $@ >$@.$$$$ && mv $@.$$$$ $@
endif

CLEANFILES = shipped_files.c perftest-cuda.so $(DESCRIBED)
EXTRA_DIST = src/perf/spec/embed.sh src/mem/cuda_module.cu $(ASSETS) contrib/quickstart \
	contrib/build-worker contrib/packaging $(srcdir)/contrib/bench/*.py \
	test/harness.py test/rig test/hosts test/verbs test/release test/ports test/fuzz/run \
	test/system/released $(srcdir)/test/system/*.py

check_PROGRAMS = test/synthetic test/system/faults.so test/system/perftest-cuda.so
test_synthetic_LDADD = $(CORE)
test_synthetic_DEPENDENCIES = libcore.a
test_system_perftest_cuda_so_SOURCES = test/system/stand_in_cuda.c
test_system_perftest_cuda_so_CFLAGS = $(AM_CFLAGS) -fPIC -fno-sanitize=all
test_system_perftest_cuda_so_LINK = $(CC) -shared -pthread -o $@
test_system_faults_so_SOURCES = test/system/faults.c
test_system_faults_so_CFLAGS = $(AM_CFLAGS) -fPIC -fno-builtin -fno-sanitize=all -U_FORTIFY_SOURCE
test_system_faults_so_LINK = $(CC) -shared -o $@

if UNIT_TESTS
check_PROGRAMS += test/unit/unit
test_unit_unit_SOURCES = \
	test/unit/blame.c \
	test/unit/gate.c \
	test/unit/io.c \
	test/unit/json.c \
	test/unit/judge.c \
	test/unit/loop.c \
	test/unit/payload.c \
	test/unit/plan.c \
	test/unit/spec.c \
	test/unit/sum.c test/unit/sum_trials.h \
	test/unit/support.c test/unit/support.h \
	test/unit/units.c
test_unit_unit_CFLAGS = $(AM_CFLAGS) $(CRITERION_CFLAGS)
test_unit_unit_LDADD = $(MEASURE) $(CRITERION_LIBS)
test_unit_unit_DEPENDENCIES = libmeasure.a libcore.a
UNIT_CHECK = check-unit
endif

# One after another, since two polling ranks fill a small machine. ONLY=WORD picks tests by name.
PYTHON = python3
PYTHON_RUN = env BUILD_DIR=$(abs_builddir) CI=$(CI) $(PYTHON) -B
HARNESS = $(PYTHON_RUN) $(abs_srcdir)/test/harness.py $(abs_srcdir)/test
.PHONY: check-unit check-system check-hosts check-verbs check-release check-ports bench fuzz everything
check-local: $(UNIT_CHECK)
	$(MAKE) $(AM_MAKEFLAGS) check-system
	$(MAKE) $(AM_MAKEFLAGS) check-hosts
check-unit: $(check_PROGRAMS)
	test/unit/unit
check-system: all-am $(check_PROGRAMS)
	$(srcdir)/test/rig/isolate $(HARNESS)/system $(ONLY)
check-hosts: all-am $(check_PROGRAMS)
	$(srcdir)/test/rig/hosts 8 $(HARNESS)/hosts $(ONLY)
check-verbs: all-am
	$(srcdir)/test/rig/guest fetch guest
	$(srcdir)/test/rig/guest run guest $(HARNESS)/verbs $(ONLY)

check-release: all-am $(check_PROGRAMS) dist
	$(srcdir)/test/rig/isolate $(HARNESS)/release $(ONLY)
check-ports: all-am
	$(srcdir)/test/ports/fetch ports
	$(srcdir)/test/rig/isolate $(HARNESS)/ports $(ONLY)

EXTRA_PROGRAMS = contrib/bench/bare contrib/bench/bare-uring test/fuzz/fuzz test/ports/sums
test_ports_sums_SOURCES = test/ports/sums.c
test_ports_sums_LDADD = $(MEASURE)
test_ports_sums_DEPENDENCIES = libmeasure.a libcore.a
contrib_bench_bare_uring_SOURCES = contrib/bench/bare_uring.c
contrib_bench_bare_uring_LDADD = $(URING_LIBS)
contrib_bench_bare_SOURCES = contrib/bench/bare.c
contrib_bench_bare_LDADD = $(UCX_LIBS)
CLEANFILES += $(EXTRA_PROGRAMS)

BARE_LOOPS = contrib/bench/bare$(EXEEXT) contrib/bench/bare-uring$(EXEEXT)
bench: all-am $(BARE_LOOPS) $(check_PROGRAMS)
	$(PYTHON_RUN) $(abs_srcdir)/contrib/bench/main.py $(PARTS)

test_fuzz_fuzz_SOURCES = test/fuzz/parsers.c
test_fuzz_fuzz_LDFLAGS = -fsanitize=fuzzer
test_fuzz_fuzz_LDADD = $(CORE)
test_fuzz_fuzz_DEPENDENCIES = libcore.a
fuzz: all-am
	$(srcdir)/test/fuzz/run fuzz $(ONLY)

# Compiles each C file once, for the linters.
everything: all-am $(check_PROGRAMS) $(BARE_LOOPS) test/fuzz/parsers.o test/ports/sums.o

distclean-local:
	rm -rf guest ports fuzz
