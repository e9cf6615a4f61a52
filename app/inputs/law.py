"""What warnings and reports say of the law."""

GROUP_USE = (
    "Deciding by a person's protected group is unlawful in many places. In the United States that "
    "includes hiring (Title VII of the Civil Rights Act of 1964) and credit (the Equal Credit "
    "Opportunity Act of 1974, with its rule 12 CFR 1002.6(b)(1)). Get legal advice before you "
    "use it on people."
)
