"""Checks that jsonschema gives each sample in conformance/samples/ its verdict: one with `fault` is invalid."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

agreed = total = 0
for path in sorted(Path("conformance/samples").glob("*.json")):
    schema = json.loads(Path(f"schemas/{path.stem}.schema.json").read_bytes())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    for sample in json.loads(path.read_bytes()):
        valid = validator.is_valid(sample["value"])
        total += 1
        if valid == ("fault" not in sample):
            agreed += 1
        else:
            verdict = "valid" if valid else "invalid"
            print(f"{path.stem}/{sample['name']}: jsonschema wrongly finds it {verdict}", file=sys.stderr)
print(f"jsonschema: {agreed} of {total} verdicts agree")
sys.exit(0 if 0 < total == agreed else 1)
