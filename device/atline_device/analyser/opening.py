"""Opening an analyser, with its instrument or without."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import copy
from pathlib import Path

from atline_device import control, journal
from atline_device.analyser.link import Link
from atline_device.analyser.port import Port
from atline_device.analyser.products import ModelFile, Products
from atline_device.analyser.recorder import Recorder
from atline_device.analyser.run import Analyser
from atline_device.analyser.systemd import Watchdog
from atline_device.config.instruments import find
from atline_device.config.run import Config
from atline_device.core.cycle import Cycle
from atline_device.core.driver import InstrumentError
from atline_device.core.drivers import driver_class
from atline_device.core.product import Product
from atline_device.core.settings import Settings
from atline_shared import AtlineError, ChannelError


@contextmanager
def analyser(config: Config, settings: Settings, with_product: bool = True) -> Iterator[Analyser]:
    """Open the model, the port, the journal and the command socket, in that order."""
    url, folder = config.url, config.folder
    given = ModelFile.load(config.model) if config.model else None
    if given and with_product:  # This refuses a model that does not suit, before anything is made.
        Cycle(settings, Product(settings, given.model))
    baud = config.baud or driver_class(settings.instrument).bauds[0]
    try:
        with ExitStack() as stack:
            port = stack.enter_context(closing(Port(url, baud)))
            stack.enter_context(control.claim(folder))
            writer = stack.enter_context(journal.writing(folder, Watchdog().feed))
            products = Products(writer, settings, given)
            cycle = Cycle(settings, _selected(products) if with_product else None, config.baud)
            running = Analyser(config, cycle, Recorder(writer, cycle, given), products)
            running.link = stack.enter_context(closing(Link(cycle, port)))
            running.server = stack.enter_context(control.serving(folder))
            yield running
    except InstrumentError as error:
        raise InstrumentError(f"{url}: {error}") from error
    except ChannelError as error:
        raise ChannelError(f"{url} does not suit {config.model or 'the model'}: {error}") from error


def _selected(products: Products) -> Product | None:
    """A run starts without a model that the journal has lost, and is held until it is back."""
    with suppress(journal.Lost):
        return products.selected()
    return None


@contextmanager
def at_rest(config: Config) -> Iterator[Analyser]:
    """The analyser as it last ran, with no instrument to hand."""
    given = ModelFile.load(config.model) if config.model else None
    with journal.following(config.folder) as reader:
        setup = reader.last_setup()
        if setup is None:
            raise AtlineError(
                f"{config.data}: no instrument ran here. Give --instrument and --port."
            )
        if setup.model and not (given or Products(reader, Settings(), None).shelf.installs):
            with suppress(journal.Lost):
                given = ModelFile.stored(reader, setup.model)  # It came with `run --model`.
    with control.claim(config.folder), journal.writing(config.folder) as writer:
        settings = setup.options.but(trigger="continuous")  # That suits any model.
        cycle = Cycle(settings.but(instrument=find(settings.instrument, Path())))
        cycle.identity = setup.instrument
        cycle.analysis.adopt(copy(setup.instrument))
        products = Products(writer, settings, given)
        yield Analyser(config, cycle, Recorder(writer, cycle, given), products)
