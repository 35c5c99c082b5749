"""Tables that no tool has signed, read by their structure.

A reader returns None for a table of another layout. They are tried in the order listed. The tables
that are left go to `per_annotator.read` together.
"""

from tercet.formats.votes.plain import counts, item_columns, long_table, vote_lists, wide_table

TABLE_READERS = (
    item_columns.read,
    vote_lists.read,
    long_table.read,
    counts.read,
    wide_table.read,
)
