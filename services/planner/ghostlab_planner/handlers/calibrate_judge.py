from ghostlab_formats.requests.calibration import CalibrateJudge, JudgeCalibrated
from ghostlab_planner.calibration.measures import calibration_page
from ghostlab_planner.calibration.trials import calibrate
from ghostlab_runtime.work import Work


async def handle(work: Work, request: CalibrateJudge) -> JudgeCalibrated:
    calibration = await calibrate(work, request)
    files = {"calibration.json": calibration.to_json(), "calibration.md": calibration_page(calibration)}
    return JudgeCalibrated(calibration=calibration, files=dict(files))
