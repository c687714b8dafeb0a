"""IBM's Granite Speech 5 CTC."""

from wordspan.families.base import Family
from wordspan.families.granite.driver import CtcDriver
from wordspan.families.granite.network import encoder
from wordspan.families.granite.spec import GraniteSpec, describe

# With int8 weights alone, it is reported to run 14 times slower on a Mac.
GRANITE = Family(GraniteSpec, describe, {"encoder": encoder}, CtcDriver, takes_int8_weights=False)
