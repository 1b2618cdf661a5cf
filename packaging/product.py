"""What every build says about kvgui, and where builds go."""

import runpy
import tomllib
from pathlib import Path

PACKAGING = Path(__file__).resolve().parent
ROOT = PACKAGING.parent
DIST = ROOT / "dist"

VERSION = runpy.run_path(str(ROOT / "kvgui" / "__init__.py"))["__version__"]
SUMMARY = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["description"]
NOTICES = "THIRD-PARTY-NOTICES.txt"

# macOS wants reversed domain names; kvgui has no domain.
BUNDLE_ID = "local.kvgui"
PROFILE_TYPE = f"{BUNDLE_ID}.profile"
INFO_PLIST = {
    "CFBundleVersion": VERSION,
    "LSMinimumSystemVersion": "14.0",  # as Qt's wheel needs
    "LSApplicationCategoryType": "public.app-category.developer-tools",
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeName": "kvgui profile",
            "CFBundleTypeIconFile": "kvgui.icns",
            "CFBundleTypeRole": "Editor",
            "LSHandlerRank": "Owner",
            "LSItemContentTypes": [PROFILE_TYPE],
        }
    ],
    "UTExportedTypeDeclarations": [
        {
            "UTTypeIdentifier": PROFILE_TYPE,
            "UTTypeDescription": "kvgui profile",
            "UTTypeConformsTo": ["public.json"],
            "UTTypeTagSpecification": {"public.filename-extension": ["kvprofile"]},
        }
    ],
}
