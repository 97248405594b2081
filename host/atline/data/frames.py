"""A pandas DataFrame as a Table. Only its methods are used, so pandas is no dependency."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from atline.data.channels import Channels, channel_columns, label_channels
from atline.data.header import distinct
from atline.data.reading import take_axis_unit
from atline.data.table import Table
from atline_shared import AtlineError


def frame_as_table(
    frame: Any, source: str, variables: str | Sequence[str] | None, spectra: bool = True
) -> Table:
    """The frame's rows, with channels found as in a file. An index of names gives the samples."""
    if frame.ndim != 2:
        raise AtlineError(f"{source}: this is a single column, where a DataFrame is needed.")
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(drop=frame.index.name in frame.columns, allow_duplicates=True)
        frame = frame.rename(columns={"index": "id"})
    headers, channels = distinct(list(map(str, frame.columns)), source), Channels([], (), "")
    if spectra:
        chosen = channel_columns(headers, variables, source)
        channels = label_channels(headers, chosen, variables, ".", source)
    try:
        readings = frame.iloc[:, channels.columns].to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise AtlineError(f"{source}: the channels must hold numbers ({error}).") from None
    others = sorted(set(range(len(headers))) - set(channels.columns))
    columns = {headers[place]: frame.iloc[:, place].tolist() for place in others}
    unit = take_axis_unit(columns, channels.unit)
    return Table(source, readings, channels.labels, unit, columns=columns)
