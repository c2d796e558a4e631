import pytest

from bench.appliance.fleet import hosts
from bench.errors import RequestError


def read(tmp_path, content):
    (tmp_path / "hosts").write_bytes(content)
    return [host.url for host in hosts.read(tmp_path / "hosts")]


def test_a_file_as_people_type_it(tmp_path):
    typed = (
        b"\xef\xbb\xbf# rack 1\r\n\r\n  gpu1  # the new one\r\nann@gpu2:2222\r\nGPU1\r\n"
        b"root@gpu1:22\r\n\tssh://gpu2/\r\n[fe80::1]:23\r\ntcp://gpu3:2375"
    )
    assert read(tmp_path, typed) == [
        "ssh://gpu1",
        "ssh://ann@gpu2:2222",
        "ssh://gpu2",
        "ssh://[fe80::1]:23",
        "tcp://gpu3:2375",
    ]


@pytest.mark.parametrize(
    "line", [b"-oProxyCommand=x", b"a b", b"a,b", b"gpu:0", b"gpu:70000", b"$(x)", b"a@", b"g[1-4]"]
)
def test_a_bad_line_is_named(tmp_path, line):
    with pytest.raises(RequestError, match=r"line 3: .* is not a host"):
        read(tmp_path, b"gpu1\n\n" + line)


@pytest.mark.parametrize("count", [0, 10_001])
def test_no_host_or_too_many(tmp_path, count):
    with pytest.raises(RequestError, match="a fleet has 1 to 10,000"):
        read(tmp_path, b"".join(b"gpu%d\n" % number for number in range(count)))
