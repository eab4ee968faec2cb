import pytest

from tools.shop.records import Article
from tools.shop.search import search

ARTICLES = [
    Article(title="退货政策", body="商品送达后30天内可以退货。"),
    Article(title="配送时间", body="标准配送需要三到五个工作日。"),
    Article(title="ギフトカード", body="有効期限はありません。"),
    Article(title="การคืนสินค้า", body="คืนได้ภายใน 30 วัน"),
]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("我可以退货吗？", [0]),
        ("配送要多久", [1]),
        ("ギフトカードの期限は？", [2]),
        ("คืนสินค้าได้ไหม", [3]),
        ("你们招聘吗", []),
    ],
)
def test_languages_written_without_spaces(query, found):
    assert search(ARTICLES, query) == [ARTICLES[n] for n in found]


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ("envio", ["Envío"]),
        ("ENVI\u0301O", ["Envío"]),
        ("garantía", ["Garantia"]),
        ("वापसी", ["वापसी नीति"]),
        ("नौकरी", []),  # it shares only consonants with the titles
    ],
)
def test_accents_are_optional_and_vowel_marks_are_part_of_a_word(query, titles):
    names = ["Envío", "Garantia", "वापसी नीति", "उपहार कार्ड"]
    articles = [Article(title=name, body=name) for name in names]
    assert [article.title for article in search(articles, query)] == titles
