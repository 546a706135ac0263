"""A Spack recipe. Put it in packages/mpi_perftest of a repository, and run `spack dev-build` in the source."""

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import conflicts, depends_on, requires, variant, version


class MpiPerftest(AutotoolsPackage):
    """Pass or fail tests of RDMA, TCP, file and memory speed."""

    has_code = False
    version("0.2.0")

    variant("uring", default=True, description="The io_uring engine")
    variant("verbs", default=True, description="Rows on libibverbs")
    variant("opencl", default=False, description="OpenCL rows")
    variant("cuda", default=False, description="CUDA rows")

    depends_on("c", type="build")
    conflicts("%gcc@:15")
    conflicts("%clang@:21")
    for tool in ("autoconf", "automake", "libtool", "pkgconfig"):
        depends_on(tool, type="build")
    for library in ("ucx@1.12.1:", "mpi@3:", "numactl", "hwloc@2:", "libyaml", "jansson@2.13:", "glib@2.56:"):
        depends_on(library)
    requires("^openmpi@4.1:", "^mpich@3.4:", policy="one_of")
    depends_on("liburing", when="+uring")
    depends_on("pmix@4:", when="^openmpi")
    depends_on("rdma-core@32:", when="+verbs")
    depends_on("ocl-icd", when="+opencl")
    depends_on("cuda", when="+cuda")

    def configure_args(self) -> list[str]:
        return ["--disable-tests", f"--with-mpi={self.spec['mpi'].prefix}", *self.with_or_without("uring"),
                *self.with_or_without("verbs"), *self.with_or_without("opencl"), *self.with_or_without("cuda")]
