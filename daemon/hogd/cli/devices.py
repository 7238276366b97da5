"""`hogd devices`: what OpenCL offers here, and whether it computes the right answers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from hogd.core.errors import DeviceError

if TYPE_CHECKING:
    from hogd.opencl.device import Device


@click.command()
def command() -> None:
    """List the OpenCL devices, in the order that `auto` tries them, and run a self-test on each.

    Any part of a name chooses that device in --device and in a configuration. Exits with 1 if none works.
    """
    from hogd.engine.self_test import self_test
    from hogd.opencl.device import matching_devices

    passed = 0
    for device in matching_devices("auto"):
        click.echo(_describe(device))
        try:
            self_test(device)
        except DeviceError as error:
            click.echo(f"  self-test  FAILED: {error}")
        else:
            click.echo("  self-test  passed")
            passed += 1
    if not passed:
        raise DeviceError("no device passed its self-test; update the driver, or install PoCL for the CPU")


def _describe(device: Device) -> str:
    handle = device.handle
    form = f"vectors of {device.lanes}" if device.lanes > 1 else f"groups of {device.group}"
    kind = f"{'CPU' if device.is_cpu else 'GPU'}, {form}"
    memory = handle.global_mem_size / 2**30
    return (
        f"{device.name}\n"
        f"  kind       {kind}, {handle.max_compute_units} compute units, {memory:.1f} GiB\n"
        f"  driver     {handle.platform.name.strip()} {handle.driver_version.strip()}"
    )
