"""Shipped cases that were corrected. A result stores each case's hash, and must still go on."""

# The released hash, and today's.
CORRECTED = {
    "cfd1dcf3cb8e": "d08f36731826",  # easy_02
    "939866fcb063": "71c5b8b01cd0",  # hard_02
    "4e63b3357559": "b5a9fc1085bd",  # hard_04
    "71921653ecc0": "b217c809e11d",  # hard_06
    "0573495c06ea": "ca81e1c8168b",  # return_one_fits
    "5c9862d94ffe": "2248301ae4bf",  # return_which
    "6546b65793b4": "2e9063dc7a9c",  # return_not_theirs
    "bccbac8f0906": "6c8356435564",  # cancel_one_fits
    "8db6276fdea7": "126329e47e88",  # cancel_by_number
    "392fa9713d34": "35a18b663368",  # cancel_shipped
    "de656f5181d4": "5521158722f3",  # refund_where
    "4d9390b1966a": "3db76345341d",  # beyond_advice
    "7782b5f149c2": "ac3a860f4496",  # held_10
    "6c8e9ea4c288": "bb44c6641d1e",  # late_number_status
    "4f09d6d920a4": "60c57bcb647f",  # late_number_refund
    "9ff32d8138db": "942b77d90fe3",  # late_number_too_old
}
