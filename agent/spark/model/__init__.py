"""The stage model: a logged run and a change of settings in; seconds, cost and risks out.

constants    every number that was fitted or assumed
coverage     the options that it can predict
tasks        splits each stage's task times into overhead, warm-up and work
layout       how many tasks each stage would have
resizing     its work, spread over those tasks
joins        which joins would be broadcast, or split for skew
memory       what would spill, and what garbage collection would take
cache        what would find no room in memory, and what a miss costs
contention   how much tasks would wait for the network and the disks
loads        all of these together, for each stage
overhead     what lives in a container beside the heap
executors    the slots that there would be, and when
replay       runs the stages on those slots, in the order that the driver asked for them
sampling     which stages of a long run are replayed for the rest
simulation   the logged run replayed, with its waits for locality
bill         what a replay costs
uncertainty  how far off it may be
stage_model  puts the parts together into a prediction
"""

from agent.spark.model.coverage import MODELLED
from agent.spark.model.prediction import Prediction
from agent.spark.model.stage_model import StageModel, predict

__all__ = ["MODELLED", "Prediction", "StageModel", "predict"]
