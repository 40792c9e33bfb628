# The public names. `__init__.py` reads this file, and imports each on its first use.

from . import formats as formats, ieee1788 as ieee1788, testing as testing
from .analyses.derivative_bound import (
    derivative_bound as derivative_bound,
    derivative_sums as derivative_sums,
)
from .analyses.derivative_witness import derivative_witness as derivative_witness
from .analyses.difference_bound import difference_bound as difference_bound
from .analyses.error_bound import ErrorBound as ErrorBound, error_bound as error_bound
from .analyses.float_enclosure import float_enclosure as float_enclosure, rounding_error as rounding_error
from .analyses.indices import (
    Indices as Indices,
    function_indices as function_indices,
    input_indices as input_indices,
    parameter_indices as parameter_indices,
)
from .analyses.jacobian_range import jacobian_range as jacobian_range
from .analyses.linearised import (
    linear_change as linear_change,
    linear_error as linear_error,
    linear_variance as linear_variance,
)
from .analyses.output_range import (
    layer_bounds as layer_bounds,
    linear_bounds as linear_bounds,
    output_range as output_range,
)
from .analyses.prune import Pruned as Pruned, prune as prune
from .analyses.results import Maximum as Maximum, Range as Range, Verdict as Verdict
from .analyses.tolerance_margin import tolerance_margin as tolerance_margin
from .analyses.variance_bound import VarianceBound as VarianceBound, variance_bound as variance_bound
from .analyses.verify import verify as verify
from .arithmetic import (
    Box as Box,
    InnerInterval as InnerInterval,
    Interval as Interval,
    relu as relu,
    sigmoid as sigmoid,
)
from .errors import (
    FloatEnvironmentError as FloatEnvironmentError,
    InputError as InputError,
    InternalError as InternalError,
    IntsensError as IntsensError,
    LimitError as LimitError,
    UnsupportedError as UnsupportedError,
)
from .formats import from_sklearn as from_sklearn, from_torch as from_torch, load as load, save as save
from .formats.properties.vnnlib import Property as Property, read_property as read_property
from .formats.tables.inputs import (
    InputTable as InputTable,
    box_from_salib as box_from_salib,
    read_inputs as read_inputs,
)
from .formats.tables.points import read_points as read_points
from .formats.tables.tolerance import Tolerance as Tolerance
from .network import Network as Network
from .network.gradients import (
    recovered_derivative as recovered_derivative,
    training_gradients as training_gradients,
)
from .network.training import fit as fit, train as train
from .reports.certificates.certificate import Certificate as Certificate
from .reports.certificates.checker import check_certificate as check_certificate
from .reports.report import Report as Report, report as report
from .search import ProofError as ProofError, Search as Search

__version__: str
