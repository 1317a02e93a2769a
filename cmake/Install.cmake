# `cmake --install build`, and `cpack` in build/ for a .deb.
include(GNUInstallDirs)

# The program writes these itself, so they always have the flags that it has.
set(manuals "${PROJECT_BINARY_DIR}/manuals")
file(MAKE_DIRECTORY "${manuals}")
add_custom_command(TARGET unknot POST_BUILD
  COMMAND unknot --print man > "${manuals}/unknot.1"
  COMMAND unknot --print bash > "${manuals}/unknot"
  COMMAND unknot --print zsh > "${manuals}/_unknot")

install(TARGETS unknot)
install(FILES "${manuals}/unknot.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${manuals}/unknot" DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
# Debian's zsh looks in the first folder under /usr, and in the second under /usr/local.
install(FILES "${manuals}/_unknot" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions")
install(FILES "${manuals}/_unknot" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
install(FILES README.md LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY docs samples DESTINATION "${CMAKE_INSTALL_DOCDIR}")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The unknot project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "from an InnoDB deadlock to a proven fix")
set(CPACK_PACKAGE_DESCRIPTION "Reads InnoDB deadlock reports and p6spy logs, ties each transaction to its
trace and message, names the cause, and tries the remedies on a test schema.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mariadb-server-core, redis-server")
include(CPack)
