"""Cgroups are laid out in a folder here, as only root may make real ones."""

import pytest

from hogd.core import memory_limits
from hogd.core.errors import InputError
from hogd.core.memory_limits import require_memory

MIB = 1 << 20
UNLIMITED_V1 = 9223372036854771712


@pytest.fixture
def system(tmp_path, monkeypatch):
    def lay_out(files):
        for name, text in {"proc/self/status": "RssAnon:\t  102400 kB\n", **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n".replace("TOP", str(tmp_path)))

    monkeypatch.setattr(memory_limits, "PROC", tmp_path / "proc")
    return lay_out


def version_2(folder, limit, file="memory.max"):
    return {
        "proc/self/cgroup": "0::/system.slice/hogd.service",
        "proc/self/mountinfo": "30 24 0:26 / TOP/v2 rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate",
        "v2/system.slice/hogd.service/memory.max": "max",
        f"v2/{folder}/{file}": limit * MIB,
        f"v2/{folder}/memory.current": 900 * MIB,
        f"v2/{folder}/memory.stat": f"anon 1\nactive_file {100 * MIB}\ninactive_file {200 * MIB}",
    }


def version_1(folder, limit, root="/", inherited=UNLIMITED_V1):
    return {
        "proc/self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/",
        "proc/self/mountinfo": "37 36 0:33 / TOP/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        f"40 36 0:36 {root} TOP/v1 rw - cgroup cgroup rw,memory",
        f"v1/{folder}/memory.limit_in_bytes": limit,
        f"v1/{folder}/memory.usage_in_bytes": 900 * MIB,
        f"v1/{folder}/memory.stat": f"hierarchical_memory_limit {inherited}\ntotal_inactive_file {300 * MIB}",
    }


@pytest.mark.parametrize(
    "files",
    [
        version_2("system.slice/hogd.service", 1000),
        version_2("system.slice/hogd.service", 1000, "memory.high"),
        version_2("system.slice", 1000),
        version_2(".", 1000),
        version_1("docker/abc", 1000 * MIB),
        version_1("docker", 1000 * MIB),
        version_1(".", 1000 * MIB, root="/docker/abc"),
        version_1(".", UNLIMITED_V1, root="/docker/abc", inherited=1000 * MIB),
        {"proc/meminfo": "MemTotal: 1024000 kB\nMemAvailable: 409600 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB"},
    ],
)
def test_a_shared_limit_counts_what_is_in_use_but_not_the_page_cache(system, files):
    system(files)
    require_memory(200 * MIB, "this", "give up")
    with pytest.raises(
        InputError, match=r"needs 492 MiB .* is 1000 MiB, of which 600 MiB are in use; give up"
    ):
        require_memory(300 * MIB, "this", "give up")
    require_memory(300 * MIB, "this", "give up", alone=True)
    with pytest.raises(InputError, match="of which 100 MiB"):
        require_memory(800 * MIB, "this", "give up", alone=True)
