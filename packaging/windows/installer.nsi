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

; $0 becomes the user's PATH, and $1 the same without the install folder.
; NSIS cuts long strings short and fails on longer ones as on a missing one. If the PATH with ADDITION
; would reach its limit, $2 is false, and the PATH must be left alone.
!macro ReadPath ADDITION
  ClearErrors
  ReadRegStr $0 HKCU Environment Path
  StrLen $1 ";$0${ADDITION};"
  ${If} ${Errors}
    StrCpy $2 0
    ${Do}
      EnumRegValue $3 HKCU Environment $2
      IntOp $2 $2 + 1
      ${IfThen} $3 == "Path" ${|} StrCpy $1 ${NSIS_MAX_STRLEN} ${|}
    ${LoopUntil} ${Errors}
  ${EndIf}
  IntOp $1 $1 + 1
  ${If} $1 < ${NSIS_MAX_STRLEN}
    ${WordReplace} ";$0;" ";$INSTDIR;" ";" "+" $1
    StrCpy $1 $1 -1 1
    StrCpy $2 true
  ${Else}
    DetailPrint "Your PATH could not be read in full, and was left as it is."
    StrCpy $2 false
  ${EndIf}
!macroend

!macro WritePath VALUE
  ${If} "${VALUE}" == ""
    DeleteRegValue HKCU Environment Path
  ${Else}
    WriteRegExpandStr HKCU Environment Path "${VALUE}"
  ${EndIf}
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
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

  ; A folder that the user had on the PATH already is theirs, and stays there on uninstalling.
  !insertmacro ReadPath ";$INSTDIR"
  ${If} $2 == true
  ${AndIf} $1 == $0
    ${IfThen} $0 != "" ${|} StrCpy $0 "$0;" ${|}
    !insertmacro WritePath "$0$INSTDIR"
    WriteRegDWORD HKCU "${APP_KEY}" "AddedToPath" 1
  ${EndIf}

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

  ReadRegDWORD $R0 HKCU "${APP_KEY}" "AddedToPath"
  !insertmacro ReadPath ""
  ${If} $R0 == 1
  ${AndIf} $2 == true
    !insertmacro WritePath $1
  ${EndIf}
  DeleteRegKey HKCU "${APP_KEY}"
SectionEnd
