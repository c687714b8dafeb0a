"""The model families. Each folder holds one family's features, network and driver."""

from wordspan.families.cohere import COHERE
from wordspan.families.granite import GRANITE
from wordspan.families.parakeet import PARAKEET

FAMILIES = {family.model_type: family for family in (GRANITE, PARAKEET, COHERE)}
