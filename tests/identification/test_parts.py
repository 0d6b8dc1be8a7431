"""The benchmark of the parts replaces private names, so a rename must fail here and not there."""

from pkgutil import resolve_name

from benchmarks.parts import PARTS, taken_out


def test_every_part_can_be_taken_out_and_is_put_back():
    for _, _, stand_ins in PARTS:
        names = [f"rtflms.identification.{name}" for name in stand_ins]
        before = list(map(resolve_name, names))
        with taken_out(stand_ins):
            assert list(map(resolve_name, names)) == list(stand_ins.values())
        assert list(map(resolve_name, names)) == before
