"""Schemas of everything that veilcam stores."""

from veilcam.formats._action import (
    MAX_ASPECT_RATIO,
    RESIDUALS,
    Ablation,
    Detector,
    Encoder,
    LayerShape,
    Recipe,
    Towers,
)
from veilcam.formats._audited_model import AuditedModel, Preprocessing
from veilcam.formats._compared import (
    ComparedFigure,
    ComparedSetting,
    ComparedStudies,
    ComparedStudy,
    MeanOverSeeds,
    StudyDifference,
)
from veilcam.formats._differences import Difference, Quoted
from veilcam.formats._estimate import Estimate, RowScores
from veilcam.formats._event import (
    ClearedAlarm,
    ClearedAlarms,
    Event,
    Identity,
    Kind,
    References,
    Scores,
)
from veilcam.formats._findings import (
    SEVERITY,
    Analysis,
    Control,
    Leak,
    Leakage,
    MeasuredRisk,
    PositiveControl,
    Risk,
    RiskName,
    Risks,
    Verdict,
)
from veilcam.formats._hardening import (
    BdqSettings,
    CodeSettings,
    DesignedOptic,
    ErasureSettings,
    PhaseMask,
    Release,
)
from veilcam.formats._keywords import (
    AuditKeywords,
    HardenKeywords,
    StudyKeywords,
    TableKeywords,
    TrainKeywords,
    WatchKeywords,
)
from veilcam.formats._live import (
    LIVE_INPUT,
    LIVE_NETWORK,
    LIVE_READINGS,
    LIVE_SETTINGS,
    EventScore,
    LiveScores,
    LiveSettings,
    Point,
    Rule,
    Signal,
)
from veilcam.formats._manifest import Manifest, checksum, is_inside, verify_checksums
from veilcam.formats._measurement import Measurement, Readings, Rebuilt
from veilcam.formats._metric import Goal, Metric
from veilcam.formats._model import Describing, ModelSettings, SavedModel, Tapped
from veilcam.formats._options import (
    AuditOptions,
    DesignKind,
    HardenOptions,
    Options,
    Protocol,
    Several,
    documented,
    explained,
    option,
    usage_of,
)
from veilcam.formats._overview import OVERVIEW_FILE, OVERVIEW_PLOT, DataOverview, Lengths, Part
from veilcam.formats._patterns import Isometry, PatternDiagnostics
from veilcam.formats._predictions import ClipColumns, Predictions, ScoreColumns, SettingPredictions
from veilcam.formats._preview import Preview
from veilcam.formats._profile import CameraProfile, Change, Drift, PointSpread, Reading
from veilcam.formats._replay import CutClip, LeftOut, ReplayCut, ReplayManifest, ShownClip
from veilcam.formats._results import (
    Answer,
    AuditResults,
    DataSummary,
    FaceMatch,
    Gallery,
    GalleryAttack,
    Method,
    Policy,
    Quality,
    QuestionScore,
    Reconstruction,
    Results,
    SafeInterval,
    Setting,
    Spread,
    Utility,
    compared_identity,
    identity_figure,
    setting_name,
)
from veilcam.formats._run_record import RunRecord
from veilcam.formats._sensor import SensorSummary
from veilcam.formats._spec import spec_name, spec_settings, spec_values
from veilcam.formats._stored import Stored, explain
from veilcam.formats._study_plan import (
    DiskUse,
    LeakageReach,
    PlannedFold,
    PlannedJob,
    PlannedSplit,
    StudyPlan,
    UtilityReach,
    rough_duration,
    rough_size,
)
from veilcam.formats._synth import SynthSettings
from veilcam.formats._table import Figure, Table, TableRow
from veilcam.formats._toml import read_toml
from veilcam.formats._tuning import TunedEvent, Tuning, TuningFigures
from veilcam.formats._verdicts import Standing, Unsettled
