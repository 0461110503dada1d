"""Settings as ROS parameters, under the same dotted names."""

from collections.abc import Callable, Collection, Iterable, Mapping

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from ros2_vistars.config import Config
from ros2_vistars.core.errors import SettingError, VistarsError
from ros2_vistars.core.settings import Spec

_RCLPYS_OWN = ("use_sim_time", "start_type_description_service")
_FIXED_SECTIONS = ("robot", "guard", "stages", "model")  # the guard shares the first two

Apply = Callable[[Mapping[str, object]], None]


def with_overrides(config: Config, nodes: Iterable[Node]) -> Config:
    """Return `config`, changed by what `-p` and `--params-file` gave to any of these nodes."""
    changes = {}
    for node in nodes:
        for name, parameter in node.get_parameters_by_prefix("").items():
            if name not in _RCLPYS_OWN:
                changes[name] = parameter.value
                node.undeclare_parameter(name)
    return config.updated(changes)


def declare(
    node: Node, config: Config, sections: Collection[str], apply: Apply | None = None
) -> None:
    """Declare these sections. `apply` takes a change at run time, or raises to refuse it."""
    declared = [
        (name, value, _describe(spec))
        for name, value, spec in config.entries()
        if name.partition(".")[0] in sections
    ]
    node.declare_parameters("", declared, ignore_override=True)

    def change(parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            for name in changes:
                if name in _RCLPYS_OWN or name.partition(".")[0] in _FIXED_SECTIONS:
                    raise SettingError(f"{name} is fixed while running: set it and restart")
            if apply is not None:
                apply(changes)
        except VistarsError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(change)


def _describe(spec: Spec) -> ParameterDescriptor:
    # Dynamic typing lets `1` stand for `1.0`. The settings check the type themselves.
    descriptor = ParameterDescriptor(description=spec.doc, dynamic_typing=True)
    if spec.choices:
        descriptor.additional_constraints = f"one of {', '.join(spec.choices)}"
    if spec.limits and isinstance(spec.default, int):
        low, high = map(int, spec.limits)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    elif spec.limits:
        start, end = map(float, spec.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=start, to_value=end)]
    return descriptor
