from ghostlab_planner.calibration.measures import calibration_page
from ghostlab_planner.calibration.trials import calibrate
from ghostlab_runtime.work import Work
from ghostlab_wire.messages import Conclusion
from ghostlab_wire.v1.planner import CalibrateJudgeRequest, CalibrateJudgeResponse


async def handle(work: Work, request: CalibrateJudgeRequest) -> CalibrateJudgeResponse:
    calibration = await calibrate(work, request)
    files = {"calibration.json": calibration.to_json(), "calibration.md": calibration_page(calibration)}
    return CalibrateJudgeResponse(calibration=calibration, files=dict(files))


def conclude(response: CalibrateJudgeResponse) -> Conclusion:
    caught, agreement = response.calibration.caught, response.calibration.label_agreement
    measured = bool(caught.of or (agreement and agreement.of))
    return Conclusion("completed" if measured else "unscored", passed=measured)
