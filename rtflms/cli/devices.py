"""The `devices` command."""

import click


@click.command()
@click.option("--host-api", metavar="NAME", help="List this one's alone. ASIO's need it.")
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def devices(host_api: str | None, as_json: bool) -> None:
    """List the sound devices.

    --input and --output take a device's index, or enough of its name. A name that stands under
    several host APIs is one device, and the best of them is used unless --host-api names another.
    """
    from dataclasses import asdict

    from ..audio.device_choice import distinct, of_host_api
    from ..audio.devices import SIDES, list_devices
    from ..audio.portaudio import enable_asio_if_named
    from ..errors import DeviceError
    from ..reports import to_json
    from .tables import print_table

    enable_asio_if_named(host_api)
    found = of_host_api(list_devices(), host_api)
    if as_json:
        click.echo(to_json([asdict(device) for device in found]))
    if not found:
        raise DeviceError("There are no sound devices. `rtflms simulate` and `replay` need none.")
    if as_json:
        return
    defaults = {side: distinct(found, side)[:1] for side in SIDES}
    rows: list[tuple[str, ...]] = [
        ("Index", "Name", "Host API", "Inputs", "Outputs", "Rate (Hz)", "Default")
    ]
    for device in found:
        sides = ", ".join(side for side in SIDES if device in defaults[side])
        counts = (device.input_channels, device.output_channels, device.default_samplerate)
        rows.append((str(device.index), device.name, device.host_api, *map(str, counts), sides))
    print_table(rows, words=(1, 2, 6))
