; Installs kvgui for the current user, without administrator rights. installers.py supplies the definitions.

!include LogicLib.nsh
!include MUI2.nsh
!include WinMessages.nsh
!include WordFunc.nsh

!define UNINSTALLER "uninstall-kvgui.exe"
!define APP_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\kvgui"
!define SUFFIX_KEY "Software\Classes\.kvprofile"
!define TYPE "kvgui.profile"
!define TYPE_KEY "Software\Classes\${TYPE}"
!define SHCNE_ASSOCCHANGED 0x08000000

Name "kvgui"
OutFile "${SETUP}"
InstallDir "$LOCALAPPDATA\Programs\kvgui"
InstallDirRegKey HKCU "${APP_KEY}" "InstallLocation"
RequestExecutionLevel user
SetCompressor /SOLID lzma
ManifestDPIAware true
BrandingText "kvgui ${VERSION}"

VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "kvgui"
VIAddVersionKey FileDescription "kvgui setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright ""

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\kvgui.exe"
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Windows will not open a running program for writing.
!macro WaitUntilClosed PROGRAM
  ${DoWhile} ${FileExists} "${PROGRAM}"
    ClearErrors
    FileOpen $0 "${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL "Close kvgui, then choose Retry." /SD IDCANCEL IDCANCEL`
      Abort "kvgui is still running."
    ${EndIf}
  ${Loop}
!macroend

; Takes the install folder off the user's PATH, then appends ADDITION.
; NSIS cuts long strings short and reads longer ones as empty, so a PATH near its limit is left alone.
!macro EditPath ADDITION
  ReadRegStr $0 HKCU Environment Path
  StrLen $1 ";$0;$INSTDIR;"
  ${If} $0 == ""
    StrCpy $2 0
    ${Do}
      EnumRegValue $3 HKCU Environment $2
      IntOp $2 $2 + 1
      ${IfThen} $3 == "Path" ${|} StrCpy $1 ${NSIS_MAX_STRLEN} ${|}
    ${LoopUntil} $3 == ""
  ${EndIf}
  IntOp $1 $1 + 1
  ${If} $1 >= ${NSIS_MAX_STRLEN}
    DetailPrint "Your PATH could not be read in full, and was left as it is."
  ${Else}
    ${WordReplace} ";$0;" ";$INSTDIR;" ";" "+" $0
    StrCpy $0 $0 -1 1
    ${If} $0 == ""
      StrCpy $0 "${ADDITION}"
    ${ElseIf} "${ADDITION}" != ""
      StrCpy $0 "$0;${ADDITION}"
    ${EndIf}
    ${If} $0 == ""
      DeleteRegValue HKCU Environment Path
    ${Else}
      WriteRegExpandStr HKCU Environment Path $0
    ${EndIf}
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
  ${EndIf}
!macroend

!macro RefreshFileTypes
  System::Call "shell32::SHChangeNotify(i ${SHCNE_ASSOCCHANGED}, i 0, p 0, p 0)"
!macroend

Section Install
  ; Only an earlier copy's own uninstaller knows which files it brought. "_?=" lets us wait for it.
  ReadRegStr $R0 HKCU "${APP_KEY}" "InstallLocation"
  ${If} $R0 != ""
  ${AndIf} ${FileExists} "$R0\${UNINSTALLER}"
    !insertmacro WaitUntilClosed "$R0\kvgui.exe"
    !insertmacro WaitUntilClosed "$R0\kvgui.com"
    ExecWait '"$R0\${UNINSTALLER}" /S _?=$R0'
    Delete "$R0\${UNINSTALLER}"
    RMDir $R0
  ${EndIf}

  SetOutPath $INSTDIR
  File /r "${APP}\*"
  WriteUninstaller "$INSTDIR\${UNINSTALLER}"
  CreateShortcut "$SMPROGRAMS\kvgui.lnk" "$INSTDIR\kvgui.exe" "" "" 0 SW_SHOWNORMAL "" "${SUMMARY}"

  WriteRegStr HKCU "${SUFFIX_KEY}" "" "${TYPE}"
  WriteRegStr HKCU "${TYPE_KEY}" "" "kvgui profile"
  WriteRegStr HKCU "${TYPE_KEY}\DefaultIcon" "" "$INSTDIR\kvgui.exe,0"
  WriteRegStr HKCU "${TYPE_KEY}\shell\open\command" "" '"$INSTDIR\kvgui.exe" "%1"'
  !insertmacro RefreshFileTypes
  !insertmacro EditPath $INSTDIR

  WriteRegStr HKCU "${APP_KEY}" "DisplayName" "kvgui"
  WriteRegStr HKCU "${APP_KEY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${APP_KEY}" "DisplayIcon" "$INSTDIR\kvgui.exe"
  WriteRegStr HKCU "${APP_KEY}" "InstallLocation" $INSTDIR
  WriteRegStr HKCU "${APP_KEY}" "UninstallString" '"$INSTDIR\${UNINSTALLER}"'
  WriteRegStr HKCU "${APP_KEY}" "QuietUninstallString" '"$INSTDIR\${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${APP_KEY}" "EstimatedSize" ${SIZE_KIB}
  WriteRegDWORD HKCU "${APP_KEY}" "NoModify" 1
  WriteRegDWORD HKCU "${APP_KEY}" "NoRepair" 1
SectionEnd

Section Uninstall
  !insertmacro WaitUntilClosed "$INSTDIR\kvgui.exe"
  !insertmacro WaitUntilClosed "$INSTDIR\kvgui.com"
  !include "${REMOVALS}"
  Delete "$INSTDIR\${UNINSTALLER}"
  RMDir $INSTDIR
  Delete "$SMPROGRAMS\kvgui.lnk"

  ReadRegStr $0 HKCU "${SUFFIX_KEY}" ""
  ${If} $0 == "${TYPE}"
    DeleteRegValue HKCU "${SUFFIX_KEY}" ""
    DeleteRegKey /ifempty HKCU "${SUFFIX_KEY}"
  ${EndIf}
  DeleteRegKey HKCU "${TYPE_KEY}"
  !insertmacro RefreshFileTypes
  !insertmacro EditPath ""
  DeleteRegKey HKCU "${APP_KEY}"
SectionEnd
