"""One module for each contender. Each function prepares, untimed, the Work of one Task."""

TABLE_OPTIONS: dict[str, dict[str, str]] = {
    "deduplicate": {},
    "aggregation": {
        "merge-engine": "aggregation",
        "fields.default-aggregate-function": "last_value",
        "fields.requests.aggregate-function": "sum",
        "fields.name.aggregate-function": "last_non_null_value",
    },
}
