import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from askew.kernels import records


@given(st.lists(st.lists(st.text('a,"\n ', max_size=40), min_size=2, max_size=3), min_size=1, max_size=9))
def test_records_end_where_they_were_ended(rows):
    def quoted(cell):
        return '"' + cell.replace('"', '""') + '"' if {",", "\n"} & set(cell) or cell.lstrip().startswith('"') else cell

    lines = [",".join(map(quoted, row)) + "\n" for row in rows]
    text = np.frombuffer("".join(lines).encode() + b'"\n' * 32, np.uint8).copy()
    found = records.record_ends(text, len(text) - 64, ord(","), np.empty((2, 9), np.int64))
    np.testing.assert_array_equal(found, np.cumsum([[len(line), line.count("\n")] for line in lines], axis=0).T)
