"""The other end of the guard's two topics, for whichever node gives it requests."""

import random

from rclpy.node import Node
from std_msgs.msg import String

from ros2_vistars.core.guarding import Directive, GuardReport, Verb
from ros2_vistars.ros import codec, names
from ros2_vistars.ros.inbox import Inbox, qos

DIRECTIVE_QOS = qos(10, latched=True)  # a guard that has just been restarted must learn of a pause


class GuardLink:
    """Sends directives, and keeps the guard's latest report."""

    def __init__(self, node: Node) -> None:
        self._directives = node.create_publisher(String, names.DIRECTIVES, DIRECTIVE_QOS)
        self._reports = Inbox(node, String, names.GUARD)
        self._serial = random.SystemRandom().getrandbits(48)  # unlike any earlier process's
        self.report: GuardReport | None = None
        self.released_s: float | None = None  # the takeover that the last directive released

    def listen(self) -> bool:
        """Take any new report, and return whether there was one."""
        reports = codec.take_records(self._reports, GuardReport)
        self.report = reports[-1] if reports else self.report
        return bool(reports)

    def direct(self, verb: Verb) -> None:
        """Tell the guard what the user has asked for."""
        self._serial += 1
        if verb is not Verb.PAUSE and self.report:
            self.released_s = self.report.takeover_s
        self._directives.publish(codec.to_string(Directive(self._serial, verb, self.released_s)))

    @property
    def obeyed(self) -> bool:
        """Whether the latest report shows that the guard has acted on the last directive."""
        return self.report is not None and self.report.obeyed == self._serial
