import numpy as np
import pytest
from PIL import Image

from sigjax.data import tables
from sigjax.data.load import load_dataset
from sigjax.data.tables import plain_text, spreadsheet_text
from sigjax.errors import InputError

CLEAN = "writer,kind,a,b\n007,genuine,0.5,-1.25\nNA,forged,2,1e-3\n"


def load(folder, text, encoding="utf-8"):
    (folder / "set.csv").write_bytes(text.encode(encoding))
    return load_dataset(folder / "set.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("NA,", "Writer,Kind,a,b\nNA,"),
        CLEAN.replace("b\n", "b,notes\n").replace("-1.25", '-1.25,"two, or\nmore lines"'),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", ",,\n"),
        "Our signatures,,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("writer,kind", "Writer ID,KIND").replace("forged", "Skilled forgery"),
        "f10,writer,seen by,kind,f9\n-1.25,007,ann,genuine,0.5\n1e-3,NA,,forged,2\n",
        ",writer,yforg,a,b\n0,007,0,0.5,-1.25\n1,NA,1,2,0.001\n",
        "a,filename,b,kind,writer\n0.5,x.png,-1.25,genuine,007\n2,y.png,.001,forgery,NA\n",
        "writer,kind,y,yforg,a,b\n007,genuine,0,0,0.5,-1.25\nNA,forged,1,1,2,1e-3\n",
    ],
)
def test_feature_tables_as_people_save_them(tmp_path, text):
    dataset = load(tmp_path, text)
    assert (dataset.writers.tolist(), dataset.kinds.tolist()) == (["007", "NA"], [0, 1])
    np.testing.assert_array_equal(dataset.features, np.float32([[0.5, -1.25], [2, 1e-3]]))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1e-3", "nan", "line 3, column b: 'nan' is NaN"),
        ("0.5", "n/a", "line 2, column a: 'n/a'"),
        ("1e-3", "", "line 3, column b"),
        ("1e-3", '"1,234"', "line 3: numbers have both points and commas"),
        ("1e-3", "1,5", "line 3: 5 cells"),
        ("NA", "", "line 3: the writer is missing"),
        ("forged", "maybe", "line 3: kind is 'maybe'"),
        ("genuine", "1", "line 2: kind is '1'.*yforg"),
        ("kind", "sort", "no kind column"),
        ("writer", "who", "no header line"),
    ],
)
def test_ambiguous_tables_name_the_line(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=rf"set\.csv.*{cause}"):
        load(tmp_path, CLEAN.replace(old, new))


def test_other_encodings_and_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"line 3: .*CSV UTF-8"):
        load(tmp_path, CLEAN.replace("NA", "José"), "cp1252")
    with pytest.raises(InputError, match=r"line 1: .*CSV UTF-8"):
        load(tmp_path, CLEAN, "utf-16")
    monkeypatch.setattr(tables, "MAX_SIGNATURES", 1)
    with pytest.raises(InputError, match="rows are more than the limit"):
        load(tmp_path, CLEAN.replace("0.5", "this row is never reached"))
    monkeypatch.setattr(tables, "_BLOCK", 20)
    with pytest.raises(InputError, match="line 2: longer than"):
        load(tmp_path, CLEAN.replace("0.5", "1" * 50))


def test_manifest(tmp_path):
    (tmp_path / "my scans").mkdir()
    paths = [tmp_path / "my scans" / name for name in ("é.png", "b.png", "c.png")]
    for shade, path in enumerate(paths[:2]):
        Image.new("L", (4, 4), 200 + shade).save(path)
    text = (
        "Path;Writer;Kind;dpi\r\nmy scans\\é.png;007;Genuine;300\r\nmy scans/b.png;007;simple;\r\n"
    )
    for dataset in (load(tmp_path, text), load_dataset(tmp_path)):
        assert (list(dataset.images), dataset.kinds.tolist()) == (paths[:2], [0, 2])
    with pytest.raises(InputError, match=r"line 3: no file 'my scans/c\.png'"):
        load(tmp_path, text.replace("b.png", "c.png"))
    paths[2].write_bytes(paths[0].read_bytes())
    with pytest.raises(InputError, match=r"b\.png: not in set\.csv"):
        load_dataset(tmp_path)


@pytest.mark.parametrize("text", ["=1+1", "-2", "@a", "'=1", "'quoted", "plain"])
def test_text_stays_text_in_a_spreadsheet(text):
    assert spreadsheet_text(text)[0] not in "=+-@"
    assert plain_text(spreadsheet_text(text)) == text


def test_an_open_quote_loses_no_rows(tmp_path):
    with pytest.raises(InputError, match="line 2: a quotation mark is not closed"):
        load(tmp_path, CLEAN.replace("b\n", "b,notes\n").replace("-1.25", '-1.25,"blurred'))


@pytest.mark.parametrize(("delimiter", "mark"), [",,", ";."])
def test_thousands_are_not_taken_for_decimals(tmp_path, delimiter, mark):
    def table(first):
        rows = [("writer", "kind", "a"), ("1", "real", first), ("1", "real", f'"1{mark}234"')]
        return "\n".join(map(delimiter.join, rows))

    with pytest.raises(InputError, match=r"line 3, column a: .*thousands"):
        load(tmp_path, table("987"))
    assert load(tmp_path, table(f'"0{mark}5"')).features[1] == np.float32(1.234)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_manifest_in_another_encoding_is_not_passed_over(tmp_path, encoding):
    (tmp_path / "scans").mkdir()
    Image.new("L", (4, 4)).save(tmp_path / "scans/a.png")
    (tmp_path / "a.csv").write_text("path,writer,kind\nscans/a.png,José,forged\n", encoding)
    with pytest.raises(InputError, match="CSV UTF-8"):
        load_dataset(tmp_path)


def test_a_writer_may_be_called_as_the_column_is(tmp_path):
    assert load(tmp_path, CLEAN.replace("NA", "writer")).writer_ids == ["007", "writer"]


def test_a_long_list_of_pairs_beside_the_images_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_SIGNATURES", 1)
    (tmp_path / "ann").mkdir()
    Image.new("L", (4, 4)).save(tmp_path / "ann/a.png")
    (tmp_path / "pairs.csv").write_text("ann/a.png,ann/a.png,0\n" * 9)
    assert load_dataset(tmp_path).writer_ids == ["ann"]


@pytest.mark.parametrize("column", ["is_genuine", "Genuine", "target", "label_id", "is_fake"])
def test_a_second_label_is_no_feature(tmp_path, column):
    with pytest.raises(InputError, match=column.lower()):
        load(tmp_path, f"writer,kind,{column},a\n1,genuine,1,0.5\n1,forged,0,0.7\n")
