from tests.support_extras.course.conftest import part

__all__ = ["part"]
