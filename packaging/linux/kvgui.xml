<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-kvprofile">
    <comment>kvgui profile</comment>
    <sub-class-of type="application/json"/>
    <icon name="kvgui"/>
    <glob pattern="*.kvprofile"/>
  </mime-type>
</mime-info>
