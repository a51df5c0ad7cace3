"""The coded terms of the results, and what they say of their maker."""

from typing import Any

from pydicom.sr.coding import Code

import cbir

NAME = "mammo-cbir"
EQUIPMENT: dict[str, Any] = {
    "manufacturer": NAME,
    "manufacturer_model_name": f"{NAME} (research software, not a medical device)",
    "software_versions": cbir.__version__,
    "device_serial_number": "0",
}

COMPOSITION = Code("129715009", "SCT", "Breast composition")
GRADES = {
    "a": Code("129716005", "SCT", "Almost entirely fat"),
    "b": Code("129717001", "SCT", "Scattered fibroglandular densities"),
    "c": Code("129718006", "SCT", "Heterogeneously dense"),
    "d": Code("129719003", "SCT", "Extremely dense"),
}
PERCENT_DENSITY = Code("111046", "DCM", "Percent Fibroglandular Tissue")
DENSE_TISSUE = Code("129793001", "SCT", "Mammography breast density")
TISSUE = Code("85756007", "SCT", "Tissue")
AREA = Code("42798000", "SCT", "Area")
BREAST = Code("76752008", "SCT", "Breast")
SIDES = {"L": Code("7771000", "SCT", "Left"), "R": Code("24028007", "SCT", "Right")}
MAMMOGRAPHY = Code("71651007", "SCT", "Mammography")
DEVICE = Code("121007", "DCM", "Device")
NEURAL_NETWORK = Code("123110", "DCM", "Artificial Intelligence")
PERCENT = Code("%", "UCUM", "percent")
SQUARE_CM = Code("cm2", "UCUM", "square centimeter")
