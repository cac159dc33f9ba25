"""The add-on that puts the gate before each request of a Scrapy spider.

ADDONS = {"knigge.scrapy.Addon": 0}
KNIGGE_PROFILE = "bot.toml"
KNIGGE_STATE = "knigge-state"
"""

from knigge.scrapy._addon import Addon
from knigge.scrapy._download import Refused, outcome_of

__all__ = ["Addon", "Refused", "outcome_of"]
