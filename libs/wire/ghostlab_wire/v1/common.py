"""Generated from protos/ghostlab_wire/v1/common.proto, which explains each field. Do not edit."""

from typing import Literal

from pydantic import Field

import ghostlab_wire.v1.common_pb2
from ghostlab_wire.messages import Message, Request, Response
from ghostlab_formats.agents.models import Budget
from ghostlab_formats.reports.outcome import Outcome
from ghostlab_formats.security.approvals import Approvals


Verdict = Literal['ready', 'needs_work', 'not_ready', 'inconclusive', 'passed', 'failed', 'ungraded', 'error', 'cancelled']


Status = Literal['pass', 'fail', 'skip', 'error', 'harness_error', 'partial', 'ungraded']


Owner = Literal['target', 'agent', 'emulated_user', 'judge', 'harness', 'undetermined']


Severity = Literal['error', 'warning', 'info']


Depth = Literal['default', 'deep']
