"""Reads Prometheus's text format with its own client, and prints each sample as JSON would."""
import json
import sys

from prometheus_client.parser import text_string_to_metric_families

for family in text_string_to_metric_families(sys.stdin.read()):
    for sample in family.samples:
        print(family.type, sample.name, json.dumps(sample.labels.get("name")), sample.value)
