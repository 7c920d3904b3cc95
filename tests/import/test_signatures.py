"""The table of ONNX's operators, against the schemas of ONNX and ONNX Runtime, and against the converters."""

import re

import onnx
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema


def rows_in(baton):
    text = (baton.root / "formats/onnx/schema/signature_table.cpp").read_text()
    lines = text[text.index('R"table(') : text.index(')table"')].splitlines()[1:]
    return {line.split()[0]: [column.split() for column in line.split("|")[1:5]] for line in lines}


def name_of(schema):
    return f"{schema.domain}.{schema.name}".removeprefix(".")


def is_in_opset(item, opset):
    first, last = re.search(r"(?:@(\d+)-(\d*))?$", item).groups()
    return int(first or 1) <= opset <= int(last or opset)


def test_each_standard_operator_has_its_attributes_and_inputs_in_each_opset(baton):
    rows = rows_in(baton)
    newest = max(int(version) for row in rows.values() for version in row[0])
    schemas = [
        s for s in onnx.defs.get_all_schemas_with_history() if s.domain == "" and s.since_version <= newest
    ]
    for schema in schemas:
        versions, inputs, _, attributes = rows[schema.name]
        opset = schema.since_version
        assert str(opset) in versions, schema.name
        assert {a.split(":")[0] for a in attributes if is_in_opset(a, opset)} == set(schema.attributes), (
            schema.name
        )
        # The first `Split` could take its lengths either way, and no exporter gave them as an input.
        assert (schema.name, opset) == ("Split", 1) or sum(
            is_in_opset(each, opset) for each in inputs
        ) == len(schema.inputs), schema.name
    assert len(schemas) > 600


def test_onnx_runtimes_operators_exist(baton):
    known = {name_of(schema) for schema in get_all_operator_schema()}
    assert {name for name in rows_in(baton) if "." in name} <= known


def test_each_converter_has_a_signature(baton):
    sources = "".join(path.read_text() for path in (baton.root / "formats/onnx/expand").glob("*.cpp"))
    converted = set(re.findall(r'all\["([\w.]+)"\]', sources))
    assert len(converted) > 150
    assert converted <= set(rows_in(baton))
