"""Fresh preferences for each test, and no process left behind by one."""

import pytest


@pytest.fixture(scope="session")
def _style(qapp):
    from omforge_gui.widgets.focus_ring import mark_focus
    from omforge_gui.widgets.style import MendedFusion

    qapp.setStyle(MendedFusion())
    qapp.focusChanged.connect(mark_focus)


@pytest.fixture(autouse=True)
def _fresh_application(qapp, _style, user_folder):
    from PySide6.QtCore import QSettings

    from omforge_gui import theme

    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(user_folder))
    qapp.setOrganizationName("omforge")
    theme.apply_scheme(theme.Scheme.LIGHT)


@pytest.fixture(autouse=True)
def _no_leaked_worker(qapp):
    from PySide6.QtCore import QProcess

    yield
    widgets = qapp.topLevelWidgets()
    processes = [process for owner in (qapp, *widgets) for process in owner.findChildren(QProcess)]
    leaked = [process for process in processes if process.state() != QProcess.ProcessState.NotRunning]
    for process in leaked:
        process.blockSignals(True)
        process.kill()
        process.waitForFinished()
    assert not leaked, "A worker outlived its test."


@pytest.fixture
def user(qtbot, user_folder, _no_leaked_worker):
    from tests.support.window import User

    user = User(qtbot, user_folder).start()
    yield user
    user.quit()
