"""Stands in for the model that would play the user. It is content with any answer, but thinks less of kilos."""

import json
import sys

prompt = sys.stdin.read()
if "overallExperienceRating" not in prompt:
    print("REHEARSAL_DONE")
elif "units: Imperial" in prompt:
    answers = {"reason": "I had to work out what that is in pounds.", "needConstraintSatisfaction": "partially"}
    print(json.dumps(answers | {"overallExperienceRating": 4 if "patience: Low" in prompt else 5}))
else:
    answers = {"reason": "It told me at once.", "needConstraintSatisfaction": "yes"}
    print(json.dumps(answers | {"overallExperienceRating": 8 if "patience: Low" in prompt else 9}))
