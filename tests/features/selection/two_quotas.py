"""Six places under two quotas, which keep out Ida and Eve, the second and third best."""

QUOTAS = {
    "data": {
        "columns": {
            "id": ["Oda", "Ida", "Eve", "Tom", "Omar", "Li", "Jo", "Kim", "Uma", "Kay", "Zoe"],
            "gender": list("WMMMMWMWWWW"),
            "first": ["No", "No", "No", "Yes", "Yes", "No", "Yes", "Yes", "No", "Yes", "Yes"],
            "score": [92, 90, 89, 87, 86, 86, 86, 84, 81, 79, 73],
        }
    },
    "id_column": "id",
    "utility": {"kind": "additive", "value_column": "score"},
}
QUOTA_RULES = {
    "size": {"max": 6},
    "quotas": [
        {"column": "gender", "value": "W", "min": 3},
        {"column": "first", "value": "Yes", "min": 4},
    ],
}
