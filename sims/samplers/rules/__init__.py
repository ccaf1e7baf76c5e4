"""Update rules, on 512 runs at a time: one in each bit of a row of words."""
