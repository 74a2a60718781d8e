"""Makes a certificate from a finished solution, in the format of docs/certificates.md. Nothing here is trusted."""

from exactpomdp.provers.claims import (
    certificate,
    certificate_text,
    check_size,
    minimal,
    write_certificate,
)
from exactpomdp.provers.evidence import UnprovableError

__all__ = ["UnprovableError", "certificate", "certificate_text", "check_size", "minimal", "write_certificate"]
