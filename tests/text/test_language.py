import pytest

from pentad.text.language import language_of


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Ana was born in Porto.", "en"),
        ("Ana visited Rio de Janeiro", "en"),
        ("Leonardo da Vinci was at the café de la Paix.", "en"),
        ("The capital is Seoul (서울특별시).", "en"),
        ("α decay emits helium", "en"),
        ("Mul (물입니다) means water in Korean.", "en"),
        ("42", "en"),
        ("", "en"),
        ("환불은 7일 이내에 가능합니다", "ko"),
        ("Amazon Web Services는 S3 Glacier Deep Archive를 제공한다.", "ko"),
        ("자세한 내용은 https://example.org/the/terms/of/the/service 참고", "ko"),
        ("東京は首都です。", "ja"),
        ("北京是首都。", "zh"),
        ("Москва — столица России.", "und"),
        ("Paris est la capitale de la France.", "und"),
        ("Berlin ist die Hauptstadt von Deutschland.", "und"),
        ("Ana nació en Oporto.", "und"),
    ],
)
def test_names_the_language(text, language):
    assert language_of(text) == language
