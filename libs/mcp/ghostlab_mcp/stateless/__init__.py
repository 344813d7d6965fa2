"""What revision 2026-07-28 asks of every server, and only a deliberate request can show."""
