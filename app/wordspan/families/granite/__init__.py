"""IBM's Granite Speech 5 CTC."""

from wordspan.families.base import Family
from wordspan.families.granite.config import check, describe
from wordspan.families.granite.driver import CtcDriver
from wordspan.families.granite.features import features
from wordspan.families.granite.network import encoder

GRANITE = Family(
    model_type="granite_speech5_ctc",
    describe=describe,
    check=check,
    networks={"encoder": encoder},
    frontends={"granite": features},
    drivers={"ctc_greedy": CtcDriver},
)
