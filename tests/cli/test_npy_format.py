"""Where the .npy format allows more than NumPy writes, the command reads what NumPy reads."""

import io

import numpy as np
import pytest

VALUES = np.arange(-3, 21)


def npy(descr, values=b"", shape=(24,), after="\n"):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}{after}"
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + values


@pytest.fixture
def pack(cli, tmp_path):
    """Packs the bits of a file's values above 5. The result must be as NumPy would save it."""

    def check(data):
        (tmp_path / "x.npy").write_bytes(data)
        call = "run bitpack --input x.npy --threshold 5 --output y.npy"
        cli(*call.split(), cwd=tmp_path)
        expected = io.BytesIO()
        np.save(expected, np.packbits(np.load(io.BytesIO(data)) > 5, axis=-1).copy("C"))
        assert (tmp_path / "y.npy").read_bytes() == expected.getvalue()

    return check


@pytest.mark.parametrize("descr", ["f4", "=f8", "|i4", ">h", "<Q", "e", "?", "b", "uint8"])
def test_other_spellings_of_a_dtype(pack, descr):
    pack(npy(repr(descr), VALUES.astype(descr).tobytes()))


def test_strings_of_python_2(pack):
    pack(npy("u'<i2'", VALUES.astype("<i2").tobytes()))


@pytest.mark.parametrize("shape", [(1,) * 12 + (2, 12), (1,) * 29 + (2, 3, 4), (3, 700, 5), (2, 0)])
def test_many_axes_in_fortran_order(pack, shape):
    stream = io.BytesIO()
    np.save(stream, np.asfortranarray(np.resize(VALUES, shape), ">i4"))
    pack(stream.getvalue())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy("'<f4'", after=" \0\0\0\0\n"), "more than blanks after its dictionary"),
        (npy("'<f4'").replace(b"False,", b"False "), "no dictionary"),
        (npy("'l'"), "its dtype is 'l', but"),
        (npy("('<f4', (2,))"), "structured"),
    ],
    ids=range(4),
)
def test_headers_that_leave_doubt(cli, tmp_path, data, cause):
    (tmp_path / "x.npy").write_bytes(data + bytes(1000))
    assert cause in cli.refusal("run", "softmax", "--input=x.npy", "--output=y.npy", cwd=tmp_path)
