"""A recording turned into scores, verdicts and a summary. Needs no torch."""

from .build import build_audit
from .checks._errors import WORTH_A_SUGGESTION
from .columns import ACROSS_THE_MAP, AXES, COLUMNS, FITS, shown_name
from .gates import Gate, read_gates
from .result import AuditTables
from .storage import (
    AUDIT_NAMES,
    REVIEW_NAMES,
    STORED_FILE,
    SUMMARY_NAME,
    check_destination,
    holds_audit,
    write_audit,
    write_summary,
)
from .summary import public_findings, rows_of_findings, tell_findings
