"""Builds the wheel and the sdist for pip and `python -m build`, as PEP 517 describes.

quern's own Makefile compiles the module, so this needs no package from an index. Two settings
(`--config-settings NAME=VALUE`) change what it does:

    build-dir   a build directory to reuse, in place of a temporary one
    notices     the licence files of BLIS, liblz4 and xxHash, in that order and parted by colons,
                where they are not in Debian's places
"""

import base64
import contextlib
import hashlib
import os
import re
import subprocess
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PACKAGE = TOP / "tools/python/quern"
MODULE = "_native.abi3.so"
NOTICES = {
    "BLIS": "/usr/share/doc/libblis-serial-dev/copyright",
    "liblz4": "/usr/share/doc/liblz4-dev/copyright",
    "xxHash": "/usr/share/doc/libxxhash-dev/copyright",
}

Settings = dict[str, str] | None


def version() -> str:
    found = re.search(r"AC_INIT\(\[quern\], \[(.*?)\]", (TOP / "configure.ac").read_text())
    assert found
    return found[1]


def metadata() -> bytes:
    project = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]
    lines = ["Metadata-Version: 2.1", f"Name: {project['name']}", f"Version: {version()}"]
    lines += [f"Summary: {project['description']}"]
    lines += [f"Requires-Python: {project['requires-python']}"]
    lines += [f"Requires-Dist: {need}" for need in project["dependencies"]]
    for extra, needs in project["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}"]
        lines += [f'Requires-Dist: {need}; extra == "{extra}"' for need in needs]
    lines += ["Description-Content-Type: text/markdown", "", ""]
    return "\n".join(lines).encode() + Path(TOP, project["readme"]).read_bytes()


def notices(settings: Settings) -> dict[str, bytes]:
    """The licences of the libraries inside the module, which ask to go with every copy."""
    given = (settings or {}).get("notices")
    paths = [Path(path) for path in (given.split(":") if given else NOTICES.values())]
    if len(paths) != len(NOTICES) or not all(path.is_file() for path in paths):
        raise SystemExit(
            "The wheel holds BLIS, liblz4 and xxHash, so it needs their licences. Install "
            "libblis-serial-dev, liblz4-dev and libxxhash-dev, or name the three files with "
            "--config-settings notices=BLIS:LZ4:XXHASH."
        )
    return {name: path.read_bytes() for name, path in zip(NOTICES, paths, strict=True)}


@contextlib.contextmanager
def made(settings: Settings, *arguments: str) -> Iterator[Path]:
    """A build directory in which make has run."""
    with tempfile.TemporaryDirectory() as scratch:
        build = Path((settings or {}).get("build-dir", scratch)).absolute()
        if not (TOP / "configure").exists():
            subprocess.run(["autoreconf", "--install"], cwd=TOP, check=True)
        if not (build / "Makefile").exists():
            build.mkdir(parents=True, exist_ok=True)
            without = [f"--without-{name}" for name in ("libarchive", "matio", "check")]
            flags = f"CFLAGS={os.environ.get('CFLAGS', '-O2')}"
            subprocess.run([TOP / "configure", "--quiet", flags, *without], cwd=build, check=True)
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        subprocess.run(["make", "-s", jobs, *arguments], cwd=build, check=True)
        yield build


def record_line(name: str, contents: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(contents)}\n"


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    info = f"quern-{version()}.dist-info"
    tag = "cp311-abi3-" + sysconfig.get_platform().replace("-", "_")
    licences = notices(config_settings)
    sources = [
        path for path in sorted(PACKAGE.iterdir()) if path.suffix in (".py", ".pyi", ".typed")
    ]
    files = {f"quern/{path.name}": path.read_bytes() for path in sources}
    with made(config_settings, MODULE, f"PYTHON_INCLUDE={sysconfig.get_path('include')}") as build:
        files[f"quern/{MODULE}"] = (build / MODULE).read_bytes()
    files |= {f"{info}/licenses/{name}.txt": text for name, text in licences.items()}
    files[f"{info}/METADATA"] = metadata()
    wheel = f"Wheel-Version: 1.0\nGenerator: quern\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files[f"{info}/WHEEL"] = wheel.encode()
    record = "".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()
    name = f"quern-{version()}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory) / name, "w") as archive:
        for path, contents in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    name = f"quern-{version()}"
    with made(config_settings, "distdir") as build:
        (build / name / "PKG-INFO").write_bytes(metadata())
        with tarfile.open(Path(sdist_directory) / f"{name}.tar.gz", "w:gz") as archive:
            archive.add(build / name, name)
    return f"{name}.tar.gz"
