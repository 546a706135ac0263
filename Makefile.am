AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src $(GLIB_CFLAGS) $(JANSSON_CFLAGS) $(YAML_CFLAGS) $(UCX_CFLAGS) \
	$(MPI_CFLAGS) $(PMIX_CFLAGS) $(HWLOC_CFLAGS) $(NUMA_CFLAGS) $(URING_CFLAGS) $(OPENCL_CFLAGS) $(VERBS_CFLAGS)
AM_CFLAGS = -std=c23 -pthread $(OPENMP_CFLAGS) -Wall -Wextra -Wshadow -Wstrict-prototypes \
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
	src/perf/base/folder.c src/perf/base/folder.h \
	src/perf/base/histogram.c src/perf/base/histogram.h \
	src/perf/base/json.c src/perf/base/json.h \
	src/perf/base/list.c src/perf/base/list.h \
	src/perf/base/pattern.c src/perf/base/pattern.h \
	src/perf/base/random.h \
	src/perf/base/record.c src/perf/base/record.h \
	src/perf/base/record_read.c \
	src/perf/base/record_write.c \
	src/perf/base/subnet.c src/perf/base/subnet.h \
	src/perf/base/sysfs.c src/perf/base/sysfs.h \
	src/perf/base/text.c src/perf/base/text.h \
	src/perf/base/units.c src/perf/base/units.h \
	src/perf/base/words.c src/perf/base/words.h \
	src/perf/cli/batch.c src/perf/cli/batch.h \
	src/perf/cli/calibrate.c \
	src/perf/cli/check.c \
	src/perf/cli/commands.def src/perf/cli/commands.h \
	src/perf/cli/compare.c \
	src/perf/cli/flags.c src/perf/cli/flags.h \
	src/perf/cli/ib_flags.c src/perf/cli/ib_flags.h \
	src/perf/cli/history.c \
	src/perf/cli/inspect.c \
	src/perf/cli/inventory.c \
	src/perf/cli/given.c src/perf/cli/given.h \
	src/perf/cli/job.c src/perf/cli/job.h \
	src/perf/cli/launch.c src/perf/cli/launch.h \
	src/perf/cli/mpi_settings.c src/perf/cli/mpi_settings.h \
	src/perf/cli/merge.c \
	src/perf/cli/options.c src/perf/cli/options.def src/perf/cli/options.h \
	src/perf/cli/prepare.c \
	src/perf/cli/relaunch.c src/perf/cli/relaunch.h \
	src/perf/cli/repeat.c src/perf/cli/repeat.h \
	src/perf/cli/resume.c src/perf/cli/resume.h \
	src/perf/cli/retest.c src/perf/cli/retest.h \
	src/perf/cli/review.c src/perf/cli/review.h \
	src/perf/cli/run.c src/perf/cli/run.h \
	src/perf/cli/runs.c src/perf/cli/runs.h \
	src/perf/cli/side.c src/perf/cli/side.h \
	src/perf/cli/terms.c src/perf/cli/terms.h \
	src/perf/cli/ucx_flags.c src/perf/cli/ucx_flags.h \
	src/perf/history/archive.c src/perf/history/archive.h \
	src/perf/history/attendance.c \
	src/perf/history/causes.c src/perf/history/causes.h \
	src/perf/history/drift.c \
	src/perf/history/fit.h \
	src/perf/history/history.c src/perf/history/history.h \
	src/perf/history/levels.c src/perf/history/levels.h \
	src/perf/history/search.c \
	src/perf/history/seating.c src/perf/history/seating.h \
	src/perf/history/standing.c src/perf/history/standing.h \
	src/perf/history/stretches.c \
	src/perf/history/timeline.c src/perf/history/timeline.h \
	src/perf/judge/actions.c \
	src/perf/judge/allowance.c \
	src/perf/judge/blame.c src/perf/judge/blame.h \
	src/perf/judge/bonds.c \
	src/perf/judge/cables.c \
	src/perf/judge/contracts.c \
	src/perf/judge/coverage.c src/perf/judge/coverage.h \
	src/perf/judge/cross_check.c src/perf/judge/cross_check.h \
	src/perf/judge/crowding.c \
	src/perf/judge/culprits.c \
	src/perf/judge/differences.c src/perf/judge/differences.h \
	src/perf/judge/entries.c \
	src/perf/judge/episodes.c \
	src/perf/judge/evidence.c src/perf/judge/evidence.h \
	src/perf/judge/fabric.c \
	src/perf/judge/findings.c \
	src/perf/judge/follow_ups.c \
	src/perf/judge/fold.c src/perf/judge/fold.h \
	src/perf/judge/groups.c src/perf/judge/groups.h \
	src/perf/judge/hashed.c src/perf/judge/hashed.h \
	src/perf/judge/counters.c src/perf/judge/counters.h \
	src/perf/judge/health.c src/perf/judge/health.h \
	src/perf/judge/inquiry.h \
	src/perf/judge/judge.c src/perf/judge/judge.h \
	src/perf/judge/known.c src/perf/judge/known.h \
	src/perf/judge/layers.c src/perf/judge/layers.h \
	src/perf/judge/limits.c src/perf/judge/limits.h \
	src/perf/judge/regroup.c src/perf/judge/regroup.h \
	src/perf/judge/scope.c src/perf/judge/scope.h \
	src/perf/judge/series.c src/perf/judge/series.h \
	src/perf/judge/path_blame.c \
	src/perf/judge/links.c \
	src/perf/judge/parts.c \
	src/perf/judge/slowdown.c src/perf/judge/slowdown.h \
	src/perf/judge/stats.c src/perf/judge/stats.h \
	src/perf/judge/succession.c src/perf/judge/succession.h \
	src/perf/judge/suspects.c src/perf/judge/suspects.h \
	src/perf/judge/teams.c src/perf/judge/teams.h \
	src/perf/judge/together.c src/perf/judge/together.h \
	src/perf/judge/validate.c src/perf/judge/validate.h \
	src/perf/judge/verdict.c \
	src/perf/model/case.c src/perf/model/case.h \
	src/perf/model/counters.def \
	src/perf/model/history.def \
	src/perf/model/host.def \
	src/perf/model/message.def \
	src/perf/model/model.c src/perf/model/model.h \
	src/perf/model/rails.c src/perf/model/rails.h \
	src/perf/model/result.def \
	src/perf/model/rules.def \
	src/perf/model/tables.def \
	src/perf/plan/background.c src/perf/plan/background.h \
	src/perf/plan/cluster.c src/perf/plan/cluster.h \
	src/perf/plan/collectives.c src/perf/plan/collectives.h \
	src/perf/plan/hashing.c src/perf/plan/hashing.h \
	src/perf/plan/cover.c \
	src/perf/plan/lanes.c src/perf/plan/lanes.h \
	src/perf/plan/mpi_paths.c src/perf/plan/mpi_paths.h \
	src/perf/plan/pairs.c src/perf/plan/pairs.h \
	src/perf/plan/paths.c src/perf/plan/paths.h \
	src/perf/plan/place.c src/perf/plan/place.h \
	src/perf/plan/plan.c src/perf/plan/plan.h \
	src/perf/plan/result.c \
	src/perf/plan/routed.c src/perf/plan/routed.h \
	src/perf/plan/survey.c src/perf/plan/survey.h \
	src/perf/plan/timing.c \
	src/perf/plan/together.c src/perf/plan/together.h \
	src/perf/report/cells.c src/perf/report/cells.h \
	src/perf/report/closing.c \
	src/perf/report/csv.c \
	src/perf/report/decision.c src/perf/report/decision.h \
	src/perf/report/digest.c src/perf/report/digest.h \
	src/perf/report/formats.h \
	src/perf/report/history.h src/perf/report/history_page.c \
	src/perf/report/history_story.c src/perf/report/history_text.c \
	src/perf/report/html.c src/perf/report/html_data.c src/perf/report/html_groups.c \
	src/perf/report/ib_table.c src/perf/report/ib_table.h \
	src/perf/report/json.c \
	src/perf/report/junit.c \
	src/perf/report/markdown.c \
	src/perf/report/markup.c src/perf/report/markup.h \
	src/perf/report/preview.c src/perf/report/preview.h \
	src/perf/report/remarks.c \
	src/perf/report/reports.c src/perf/report/reports.h \
	src/perf/report/table.c src/perf/report/table.h \
	src/perf/report/terminal.c src/perf/report/terminal.h \
	src/perf/report/ucx_csv.c src/perf/report/ucx_csv.h \
	src/perf/report/wording.c src/perf/report/wording.h \
	src/perf/rules/envelope.c src/perf/rules/envelope.h \
	src/perf/rules/route_map.c src/perf/rules/route_map.h \
	src/perf/rules/site.c src/perf/rules/site.h \
	src/perf/rules/site_draft.c \
	src/perf/rules/topology.c src/perf/rules/topology.h \
	src/perf/run/child.c src/perf/run/child.h \
	src/perf/run/confirm.c src/perf/run/confirm.h \
	src/perf/run/control.h \
	src/perf/run/counters.c src/perf/run/counters.h \
	src/perf/run/discover.c src/perf/run/discover.h \
	src/perf/run/figure.c \
	src/perf/run/fleet.c src/perf/run/fleet.h \
	src/perf/run/join.c src/perf/run/join.h \
	src/perf/run/joint.c \
	src/perf/run/impact.c src/perf/run/impact.h \
	src/perf/run/launcher.c src/perf/run/launcher.h \
	src/perf/run/layer.c src/perf/run/layer.h \
	src/perf/run/measurement.c src/perf/run/measurement.h \
	src/perf/run/mpi_child.c src/perf/run/mpi_child.h \
	src/perf/run/overlap.c src/perf/run/overlap.h \
	src/perf/run/reach.c src/perf/run/reach.h \
	src/perf/run/regrouping.c src/perf/run/regrouping.h \
	src/perf/run/retest.c src/perf/run/retest.h \
	src/perf/run/round.c src/perf/run/round.h \
	src/perf/run/schedule.c src/perf/run/schedule.h \
	src/perf/run/sweep.c src/perf/run/sweep.h \
	src/perf/run/screen.c src/perf/run/screen.h \
	src/perf/run/supervisor.c src/perf/run/supervisor.h \
	src/perf/spec/document.c src/perf/spec/document.h \
	src/perf/spec/fields.c src/perf/spec/fields.def src/perf/spec/fields.h \
	src/perf/spec/include.c \
	src/perf/spec/kernels.def \
	src/perf/spec/layer.c src/perf/spec/layer.h \
	src/perf/spec/local.c src/perf/spec/local.h \
	src/perf/spec/memory_size.c src/perf/spec/memory_size.h \
	src/perf/spec/mpi_row.c src/perf/spec/mpi_row.h \
	src/perf/spec/shipped.h \
	src/perf/spec/spec.c src/perf/spec/spec.h \
	src/perf/spec/test.c src/perf/spec/test.h \
	src/perf/spec/transports.def \
	src/perf/spec/verbs_row.c src/perf/spec/verbs_row.h \
	src/perf/store/journal.c src/perf/store/journal.h \
	src/perf/store/output.c src/perf/store/output.h \
	src/perf/store/pack.c src/perf/store/pack.h \
	src/perf/store/stored.c src/perf/store/stored.h \
	src/perf/topology/dump_fts.c \
	src/perf/topology/formats.h \
	src/perf/topology/hostlist.c src/perf/topology/hostlist.h \
	src/perf/topology/ibnetdiscover.c \
	src/perf/topology/read.c src/perf/topology/read.h \
	src/perf/topology/routes.c src/perf/topology/routes.h \
	src/perf/topology/slurm_conf.c \
	src/perf/topology/slurm_yaml.c \
	src/perf/topology/subnet.c src/perf/topology/subnet.h \
	src/perf/topology/tree.c src/perf/topology/tree.h
nodist_libcore_a_SOURCES = shipped_files.c
CORE = libcore.a $(YAML_LIBS) $(JANSSON_LIBS) $(GLIB_LIBS) -lm -ldl

perftest_SOURCES = \
	src/perf/main.c \
	src/perf/run/mpi_control.c src/perf/run/mpi_control.h \
	src/perf/run/world.c src/perf/run/world.h
perftest_LDADD = $(CORE) $(MPI_LIBS)
perftest_DEPENDENCIES = libcore.a

libmeasure_a_SOURCES = \
	src/host/affinity.c src/host/affinity.h \
	src/host/bond.c src/host/bond.h \
	src/host/buffer.c src/host/buffer.h \
	src/host/capacity.c src/host/capacity.h \
	src/host/device.c src/host/device.h \
	src/host/helpers.c src/host/helpers.h \
	src/host/pci.c src/host/pci.h \
	src/host/socket.c src/host/socket.h \
	src/host/trace.c src/host/trace.h \
	src/io/blocks.c src/io/blocks.h \
	src/io/blocks_open.c \
	src/io/cache.c src/io/cache.h \
	src/io/file.c src/io/file.h \
	src/io/fileset.c src/io/fileset.h \
	src/io/filesystem.c src/io/filesystem.h \
	src/io/handoff.c \
	src/io/label.c src/io/label.h \
	src/io/many.c \
	src/io/mapped.c \
	src/io/positioned.c \
	src/io/request.h \
	src/io/requests.c \
	src/io/scratch.c src/io/scratch.h \
	src/io/shelf.c src/io/shelf.h \
	src/io/transfer.c src/io/transfer.h \
	src/io/uring.c \
	src/loop/backend.h \
	src/loop/loop.h src/loop/pacing.h \
	src/loop/payload.c src/loop/payload.h \
	src/loop/solo.h \
	src/mem/cuda.c src/mem/cuda.h \
	src/mem/cuda_module.h \
	src/mem/gpu.c src/mem/gpu.h \
	src/mem/memory.c \
	src/mem/opencl.c \
	src/mem/sum.c src/mem/sum.h \
	src/mem/sum_neon.c \
	src/mem/sum_x86.c \
	src/mem/summand.c src/mem/summand.h \
	src/perf/worker/backends.c \
	src/perf/worker/bursts.c \
	src/perf/worker/load.c \
	src/perf/worker/delegate.c src/perf/worker/delegate.h \
	src/perf/worker/host.c src/perf/worker/host.h \
	src/perf/worker/probe.c src/perf/worker/probe.h \
	src/perf/worker/serve.c src/perf/worker/serve.h \
	src/perf/worker/session.c src/perf/worker/session.h \
	src/perf/worker/timing.c src/perf/worker/timing.h \
	src/transports/gid.c src/transports/gid.h \
	src/transports/null.c \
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
if VERBS
libmeasure_a_SOURCES += \
	src/transports/verbs.c \
	src/transports/verbs_cm.c \
	src/transports/verbs_device.c \
	src/transports/verbs_link.h \
	src/transports/verbs_path.c \
	src/transports/verbs_setup.c
else
libmeasure_a_SOURCES += src/transports/verbs_absent.c
endif
MEASURE = libmeasure.a $(CORE) $(UCX_LIBS) $(HWLOC_LIBS) $(NUMA_LIBS) $(URING_LIBS) $(OPENCL_LIBS) $(VERBS_LIBS)

perftest_worker_SOURCES = src/perf/worker/main.c src/perf/worker/segments.c
perftest_worker_LDADD = $(MEASURE)
perftest_worker_DEPENDENCIES = libmeasure.a libcore.a
# Where it finds the CUDA module, before and after installation.
perftest_worker_LDFLAGS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN:$(pkglibdir)'

MPI_WORKER_FILES = \
	src/perf/worker/mpi_main.c \
	src/perf/worker/segments.c \
	src/transports/mpi_collective.c \
	src/transports/mpi_environment.c \
	src/transports/mpi_link.h \
	src/transports/mpi_pair.c \
	src/transports/mpi_path.c \
	src/transports/mpi_world.c
MPI_WORKER_LIBS = $(CORE) $(HWLOC_LIBS) $(NUMA_LIBS)
if MPI_ROWS
bin_PROGRAMS += perftest-worker-mpi perftest-pmix
perftest_worker_mpi_SOURCES = $(MPI_WORKER_FILES)
perftest_worker_mpi_LDADD = libmeasure.a $(MPI_WORKER_LIBS) $(MPI_LIBS)
perftest_worker_mpi_DEPENDENCIES = libmeasure.a libcore.a
perftest_pmix_SOURCES = src/perf/worker/pmix_server.c
perftest_pmix_LDADD = $(CORE) $(PMIX_LIBS)
perftest_pmix_DEPENDENCIES = libcore.a
endif

# From these, perftest-build-worker makes a worker for another UCX or MPI: our archives, and the sources
# that see their headers, whose objects take the place of those in the archives.
kitdir = $(pkglibdir)/worker
kit_DATA = libmeasure.a libcore.a config.h
dist_kit_SCRIPTS = contrib/perftest-build-worker
KIT = $(DESTDIR)$(kitdir)
install-data-hook:
	cd $(srcdir) && { printf '%s\n' $(perftest_worker_SOURCES) && \
		grep -lE '^.include ("transports/|<)uc[ptsx]' $(libmeasure_a_SOURCES); } | grep '\.c$$' >'$(KIT)/sources.txt'
	cd $(srcdir) && for file in $$(cat '$(KIT)/sources.txt') $(MPI_WORKER_FILES) \
		$$(printf '%s\n' $(libcore_a_SOURCES) $(libmeasure_a_SOURCES) | grep -v '\.c$$'); do \
		install -D -m 644 $$file '$(KIT)'/$$file || exit; done
	printf '%s\n' $(CC) >'$(KIT)/compiler.txt'
	printf '%s\n' -D_GNU_SOURCE $(GLIB_CFLAGS) $(JANSSON_CFLAGS) $(YAML_CFLAGS) $(HWLOC_CFLAGS) $(NUMA_CFLAGS) \
		$(CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) $(LDFLAGS) >'$(KIT)/flags.txt'
	printf '%s\n' $(CORE) $(HWLOC_LIBS) $(NUMA_LIBS) $(URING_LIBS) $(OPENCL_LIBS) $(VERBS_LIBS) $(LIBS) | \
		grep -vx libcore.a >'$(KIT)/libraries.txt'
	printf '%s\n' $(perftest_worker_mpi_SOURCES) | sed -n '/\.c$$/p' >'$(KIT)/mpi-sources.txt'
	printf '%s\n' $(MPI_WORKER_LIBS) $(LIBS) | grep -vx libcore.a >'$(KIT)/mpi-libraries.txt'
	chmod 644 '$(KIT)'/*.txt
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	ln -sfr '$(KIT)/perftest-build-worker' '$(DESTDIR)$(bindir)'
	ln -sfr '$(DESTDIR)$(bindir)/perftest-worker' '$(KIT)'
uninstall-hook:
	rm -rf '$(KIT)' '$(DESTDIR)$(bindir)/perftest-build-worker'

if CUDA
moduledir = $(pkglibdir)
module_DATA = perftest-cuda.so
perftest-cuda.so: src/mem/cuda_module.cu src/mem/cuda_module.h src/io/request.h
	$(AM_V_GEN)$(NVCC) $(NVCCFLAGS) $(CUDA_FLAGS) -o $@ $(srcdir)/src/mem/cuda_module.cu
endif
dist_noinst_DATA = contrib/bench/bare_cuda.cu

SUITES = \
	specs/congestion.yaml \
	specs/default.yaml \
	specs/file-load.yaml \
	specs/file-shared.yaml \
	specs/file.yaml \
	specs/gpu.yaml \
	specs/layers.yaml \
	specs/memory.yaml \
	specs/mpi.yaml \
	specs/null.yaml \
	specs/qualify.yaml \
	specs/tcp.yaml \
	specs/ucp.yaml \
	specs/uct.yaml \
	specs/verbs.yaml
ENVELOPES = \
	specs/envelopes/aarch64.yaml \
	specs/envelopes/congestion.yaml \
	specs/envelopes/emulated.yaml \
	specs/envelopes/ethernet.yaml \
	specs/envelopes/host-memory.yaml \
	specs/envelopes/ib-edr.yaml \
	specs/envelopes/ib-hdr.yaml \
	specs/envelopes/ib-ndr.yaml \
	specs/envelopes/link.yaml \
	specs/envelopes/loopback.yaml \
	specs/envelopes/network.yaml \
	specs/envelopes/open-mpi.yaml \
	specs/envelopes/ppc64le.yaml \
	specs/envelopes/rdma.yaml \
	specs/envelopes/roce-100.yaml \
	specs/envelopes/roce-200.yaml \
	specs/envelopes/roce-400.yaml \
	specs/envelopes/shared-memory.yaml \
	specs/envelopes/storage.yaml \
	specs/envelopes/ucx-upstream.yaml \
	specs/envelopes/x86_64.yaml
ASSETS = src/perf/report/cases.js src/perf/report/fabric.js src/perf/report/heat.js src/perf/report/sheets.js \
	src/perf/report/charts.js src/perf/report/history.js src/perf/report/page.css src/perf/report/page.js
shipped_files.c: src/perf/spec/embed.sh $(SUITES) $(ENVELOPES) $(ASSETS) Makefile
	$(AM_V_GEN)(cd $(srcdir) && src/perf/spec/embed.sh shipped_suites $(SUITES) && \
		src/perf/spec/embed.sh shipped_envelopes $(ENVELOPES) && \
		src/perf/spec/embed.sh shipped_assets $(ASSETS)) >$@.$$$$ && mv $@.$$$$ $@

# The suites and envelopes are compiled in. The installed copies are there to start from.
nobase_dist_pkgdata_DATA = $(SUITES) $(ENVELOPES)
nobase_dist_doc_DATA = README.md CHANGELOG.md \
	docs/architecture.md docs/benchmarks.md docs/cluster.md docs/fabric.md docs/files.md docs/gating.md \
	docs/getting-started.md docs/launching.md docs/memory.md docs/method.md docs/mpi.md docs/report.png docs/results.md docs/retesting.md \
	docs/congestion.md docs/history.md docs/load.md docs/paths.md \
	docs/specs.md docs/topology.md docs/ucx_perftest.md docs/verbs.md \
	contrib/examples/bisect contrib/examples/gate.yaml contrib/examples/github-actions.yml \
	contrib/examples/gitlab-ci.yml contrib/examples/qualify.pbs contrib/examples/qualify.sbatch

DESCRIBED = perftest.1 perftest-spec.5 perftest.bash spec.schema.json result.schema.json
if NATIVE
noinst_PROGRAMS = src/tools/describe
src_tools_describe_SOURCES = src/tools/describe.c src/tools/schema.c src/tools/schema.h
src_tools_describe_LDADD = $(CORE)
src_tools_describe_DEPENDENCIES = libcore.a
man_MANS = perftest.1 perftest-spec.5
pkgdata_DATA = spec.schema.json result.schema.json
completiondir = $(datadir)/bash-completion/completions
completion_DATA = perftest.bash
$(DESCRIBED): src/tools/describe$(EXEEXT)
	$(AM_V_GEN)src/tools/describe $@ >$@.$$$$ && mv $@.$$$$ $@
endif

CLEANFILES = shipped_files.c perftest-cuda.so $(DESCRIBED)
EXTRA_DIST = src/perf/spec/embed.sh src/mem/cuda_module.cu $(ASSETS) contrib/quickstart \
	contrib/build-worker contrib/packaging $(srcdir)/contrib/bench/*.py contrib/bench/verbs_lines.txt \
	test/fabric.py test/harness.py test/rig test/gpu test/hosts test/slow test/slurm test/verbs test/release test/ports test/fuzz/run \
	test/system/released $(srcdir)/test/system/*.py

TEST_AIDS = test/synthetic$(EXEEXT) test/system/faults.so$(EXEEXT) test/system/perftest-cuda.so$(EXEEXT)
check_PROGRAMS = test/synthetic test/system/faults.so test/system/perftest-cuda.so
test_synthetic_LDADD = $(CORE)
test_synthetic_DEPENDENCIES = libcore.a
check_PROGRAMS += test/routes
test_routes_LDADD = $(CORE)
test_routes_DEPENDENCIES = libcore.a
check_PROGRAMS += test/sim/scale
test_sim_scale_SOURCES = \
	test/sim/collective.c test/sim/fat_tree.c test/sim/hashing.c test/sim/host.c test/sim/scale.c \
	test/sim/sim.c test/sim/traffic.c
test_sim_scale_LDFLAGS = -Wl,--wrap=time
test_sim_scale_LDADD = $(CORE)
test_sim_scale_DEPENDENCIES = libcore.a
test_system_perftest_cuda_so_SOURCES = test/system/stand_in_cuda.c
test_system_perftest_cuda_so_CFLAGS = $(AM_CFLAGS) -fPIC
test_system_perftest_cuda_so_LINK = $(CC) -shared -pthread -o $@
test_system_faults_so_SOURCES = test/system/faults.c test/system/mpi_faults.c
test_system_faults_so_CFLAGS = $(AM_CFLAGS) -fPIC -fno-builtin -U_FORTIFY_SOURCE
test_system_faults_so_LINK = $(CC) -shared -o $@
# Programs without a sanitizer's runtime, such as mpirun, load these too.
$(test_system_faults_so_OBJECTS) $(test_system_perftest_cuda_so_OBJECTS): CFLAGS += -fno-sanitize=all

STAND_IN_VERBS = test/unit/stand_in_verbs.c test/unit/stand_in_verbs.h
if UNIT_TESTS
check_PROGRAMS += test/unit/unit
test_unit_unit_SOURCES = \
	test/unit/capacity.c \
	test/unit/gate.c \
	test/unit/gpu.c \
	test/unit/ib.c \
	test/unit/io.c \
	test/unit/judge.c \
	test/unit/levels.c \
	test/unit/loop.c \
	test/unit/pack.c \
	test/unit/payload.c \
	test/unit/plan.c \
	test/unit/record.c \
	test/unit/routes.c \
	test/unit/spec.c \
	test/unit/sum.c test/unit/sum_trials.h \
	test/unit/support.c test/unit/support.h \
	test/unit/topology.c \
	test/unit/units.c
if VERBS
test_unit_unit_SOURCES += test/unit/verbs.c $(STAND_IN_VERBS)
endif
test_unit_unit_CFLAGS = $(AM_CFLAGS) $(CRITERION_CFLAGS)
test_unit_unit_LDADD = $(MEASURE) $(CRITERION_LIBS)
test_unit_unit_DEPENDENCIES = libmeasure.a libcore.a
check_PROGRAMS += test/sim/sim
test_sim_sim_SOURCES = \
	test/sim/agreement.c \
	test/sim/blame.c \
	test/sim/cables.c \
	test/sim/campaign.c \
	test/sim/collective.c \
	test/sim/congestion.c \
	test/sim/draw.c test/sim/draw.h \
	test/sim/expect.c test/sim/expect.h \
	test/sim/fabric.c \
	test/sim/fat_tree.c test/sim/fat_tree.h \
	test/sim/flows.c \
	test/sim/hashing.c \
	test/sim/host.c \
	test/sim/known.c \
	test/sim/layers.c \
	test/sim/models.c \
	test/sim/paths.c \
	test/sim/mpi.c \
	test/sim/rails.c \
	test/sim/report.c \
	test/sim/retest.c \
	test/sim/sim.c test/sim/sim.h \
	test/sim/site.c \
	test/sim/soak.c \
	test/sim/state.h \
	test/sim/together.c \
	test/sim/traffic.c
test_sim_sim_CFLAGS = $(AM_CFLAGS) $(CRITERION_CFLAGS)
# So that cases carry the time of the virtual clock.
test_sim_sim_LDFLAGS = -Wl,--wrap=time
test_sim_sim_LDADD = $(MEASURE) $(CRITERION_LIBS)
test_sim_sim_DEPENDENCIES = libmeasure.a libcore.a
UNIT_CHECK = check-unit check-sim
endif

# One after another, since two polling ranks fill a small machine. ONLY=WORD picks tests by name.
PYTHON = python3
PYTHON_RUN = env BUILD_DIR=$(abs_builddir) CI=$(CI) $(PYTHON) -B
HARNESS = $(PYTHON_RUN) $(abs_srcdir)/test/harness.py $(abs_srcdir)/test
.PHONY: check-unit check-sim check-fleets check-system check-hosts check-slow check-slurm check-verbs check-gpu check-release check-ports bench fuzz everything
check-local: $(UNIT_CHECK)
	$(MAKE) $(AM_MAKEFLAGS) check-system
	$(MAKE) $(AM_MAKEFLAGS) check-hosts
check-unit: test/unit/unit$(EXEEXT)
	test/unit/unit
check-sim: test/sim/sim$(EXEEXT)
	test/sim/sim
FLEETS = 10000
check-fleets: test/sim/sim$(EXEEXT)
	FLEETS=$(FLEETS) test/sim/sim --filter '@(campaign/*|together/error_rates)' --verbose
check-system: all-am $(TEST_AIDS)
	$(srcdir)/test/rig/isolate $(HARNESS)/system $(ONLY)
check-hosts: all-am $(TEST_AIDS)
	$(srcdir)/test/rig/hosts 8 $(HARNESS)/hosts $(ONLY)
check-slow: all-am $(TEST_AIDS) test/routes$(EXEEXT)
	$(srcdir)/test/rig/hosts 8 $(HARNESS)/slow $(ONLY)
check-slurm: all-am
	$(srcdir)/test/rig/hosts 3 $(abs_srcdir)/test/rig/slurm $(HARNESS)/slurm $(ONLY)
check-verbs: all-am
	$(srcdir)/test/rig/guest fetch guest
	$(srcdir)/test/rig/guest run guest $(HARNESS)/verbs $(ONLY)

check-gpu: all-am $(TEST_AIDS)
	$(srcdir)/test/rig/isolate $(HARNESS)/gpu $(ONLY)

check-release: all-am $(TEST_AIDS) test/sim/sim$(EXEEXT) dist
	$(srcdir)/test/rig/isolate $(HARNESS)/release $(ONLY)
check-ports: all-am
	$(srcdir)/test/ports/fetch ports
	$(srcdir)/test/rig/isolate $(HARNESS)/ports $(ONLY)

EXTRA_PROGRAMS = contrib/bench/verbs-loop contrib/bench/bare contrib/bench/bare-mpi contrib/bench/bare-uring test/fuzz/fuzz test/ports/sums
test_ports_sums_SOURCES = test/ports/sums.c
test_ports_sums_LDADD = $(MEASURE)
test_ports_sums_DEPENDENCIES = libmeasure.a libcore.a
contrib_bench_verbs_loop_SOURCES = contrib/bench/verbs_loop.c $(STAND_IN_VERBS)
contrib_bench_verbs_loop_LDADD = $(MEASURE)
contrib_bench_verbs_loop_DEPENDENCIES = libmeasure.a libcore.a
contrib_bench_bare_uring_SOURCES = contrib/bench/bare_uring.c
contrib_bench_bare_uring_LDADD = $(URING_LIBS)
contrib_bench_bare_mpi_SOURCES = contrib/bench/bare_mpi.c
contrib_bench_bare_mpi_LDADD = $(MPI_LIBS)
contrib_bench_bare_SOURCES = contrib/bench/bare.c
contrib_bench_bare_LDADD = $(UCX_LIBS)
CLEANFILES += $(EXTRA_PROGRAMS) contrib/bench/bare-cuda

BARE_LOOPS = contrib/bench/bare$(EXEEXT) contrib/bench/bare-mpi$(EXEEXT) contrib/bench/bare-uring$(EXEEXT)
if VERBS
BARE_LOOPS += contrib/bench/verbs-loop$(EXEEXT)
endif
bench: all-am $(BARE_LOOPS) $(TEST_AIDS) test/sim/scale$(EXEEXT)
	case '$(PARTS)' in '' | *verbs*) $(srcdir)/test/rig/guest fetch guest ;; esac
	case '$(PARTS)' in *gpu*) $(NVCC) $(NVCCFLAGS) -std=c++20 -o contrib/bench/bare-cuda $(srcdir)/contrib/bench/bare_cuda.cu ;; esac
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
